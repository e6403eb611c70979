#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "data/loader.h"
#include "train/engine.h"

namespace convoy {

/// The unreadable samples that a job has passed over, which all its ranks agree on. Each counts once, however often it
/// is met.
class SkipList {
 public:
  /// The engine must outlive it.
  SkipList(Engine& engine, int64_t limit) : engine_(engine), limit_(limit) {}

  /// For LoaderOptions::skip_bad.
  int64_t limit() const { return limit_; }
  int64_t size() const { return std::ssize(rows_); }

  /// Takes every batch of a loader before it is used, and gives a notice for each new sample. Collective. Beyond the
  /// limit, every rank throws an InputError that names the sample.
  void add(const Dataset& dataset, const Batch& batch);

  /// For a checkpoint.
  std::string save() const;
  void restore(const std::string& saved);

 private:
  Engine& engine_;
  int64_t limit_;
  std::map<const Dataset*, std::string> fingerprints_;
  std::set<std::pair<std::string, int64_t>> rows_;  ///< With their data's fingerprint, which outlasts a change of path.
};

}  // namespace convoy
