#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "checkpoint/safetensors.h"
#include "graph/net.h"

// The result of a run: one safetensors file with the weights under their variables' names, and with the graphs and
// their preprocessing in its metadata.

namespace convoy {

inline constexpr std::string_view kModelFileName = "model.safetensors";
/// Under which another format's metadata hold what encode_usage() gives.
inline constexpr const char* kUsageKey = "convoy";

/// One phase of a net, built at any batch size.
struct BuiltNet {
  std::vector<Feed> feeds;
  Graph graph;
};

/// A model has at least one of the phases.
struct ModelDefinition {
  std::string name;
  std::optional<BuiltNet> test;
  std::optional<BuiltNet> train;
  std::optional<Task> task;
  bool from_onnx = false;
  Metadata notes;  ///< Go into the file's metadata as they are.
};

void write_model(const std::filesystem::path& path, const ModelDefinition& definition, const TensorStream& weights);

struct Model {
  std::optional<Net> test;  ///< These build their stored graphs anew for any shapes that fit, and have the task.
  std::optional<Net> train;
  TensorMap weights;
  bool from_onnx = false;
};

/// Takes a model file, or a run directory that holds one. Throws an InputError if it is damaged, of a later version, or
/// a safetensors file with no net in it.
Model read_model(const std::filesystem::path& path);

/// Whether a safetensors file, or that of a run directory, is a model.
bool holds_net(const std::filesystem::path& path);

/// Only the weights, of a model file, a run directory, or any other safetensors file.
TensorMap read_weights(const std::filesystem::path& path);

/// How to use a net, as JSON with a version, for the metadata of other formats: the transform of its first input, the
/// kind of its task, and its classes.
std::string encode_usage(const BuiltNet& net, const std::optional<Task>& task);
/// Gives those to a net. Its task then names no scores or labels. Throws an InputError if the text is damaged.
void apply_usage(std::string_view text, Net& net);

}  // namespace convoy
