#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/collective.h"
#include "data/sampler.h"
#include "graph/net.h"
#include "run/context.h"

namespace convoy {

/// What the user says of the first input's Transform. Each part that is given replaces the net's own.
struct Preprocessing {
  std::optional<Shape> size;  ///< Height and width.
  std::optional<Resize::Kind> resize;
  std::optional<Color> color;
  std::vector<float> mean;
  std::vector<float> deviation;
  bool log1p = false;
  std::optional<Augmentation> augmentation;

  bool operator==(const Preprocessing&) const = default;
};

/// What the user asked for, flag by flag: see docs/commands.md. An empty string was not given.
struct Request {
  std::string solver;
  std::string net;
  std::string model;
  std::string weights;
  std::string snapshot;  ///< A .solverstate file.
  std::string data;
  std::string val;
  std::string out;
  std::vector<std::string> overrides;
  std::optional<int64_t> batch;
  std::optional<int64_t> global_batch;
  std::optional<double> epochs;
  std::optional<uint64_t> seed;
  std::optional<Shuffle> shuffle;
  std::optional<double> checkpoint_seconds;  ///< Zero for no checkpoints by the clock.
  std::optional<double> time_limit;          ///< In seconds. Zero for none, not even Slurm's.
  std::optional<Compression> compression;

  Preprocessing preprocessing;
  std::optional<Task::Kind> task;
  std::optional<int64_t> classes;
  std::optional<int64_t> ignore_label;
  std::string class_weights;  ///< "balanced", or a list.
  std::string freeze;         ///< A list of patterns.

  std::optional<int64_t> skip_bad;  ///< The most unreadable samples to pass over.
  std::string best;                 ///< The score that picks the best checkpoint.
  std::optional<int64_t> top_k;
  std::string features;  ///< A list of blobs.
  std::string output;

  const std::string& net_or_model() const { return net.empty() ? model : net; }
  /// What `output` must not replace.
  std::vector<std::string> inputs() const { return {net, model, weights, data}; }
};

}  // namespace convoy
