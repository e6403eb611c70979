#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "core/tensor.h"
#include "data/dataset.h"
#include "graph/recipe.h"

namespace convoy {

/// What run.json and every checkpoint say of a run.
struct Settings {
  static constexpr int kVersion = 1;

  std::string net;
  int64_t iterations = 0;
  int64_t batch = 0;         ///< As the user or the net states it for one rank, whatever came of that.
  int64_t global_batch = 0;  ///< Of one run of the plan.
  int threads = 0;           ///< On rank 0.
  std::vector<std::string> hosts;
  /// All that decides the weights, but for the length: by the name of its flag or solver field, with fingerprints for
  /// what is large. A run is only resumed with the same.
  std::map<std::string, std::string> identity;

  std::string to_json() const;
  /// Throws an InputError if the text is something else, or of a later version.
  static Settings from_json(const std::string& text);

  /// One phrase for each part of the identity that has changed. Weights and validation data may be left out.
  std::vector<std::string> changes_since(const Settings& earlier) const;
};

/// Whether this part of Settings::identity stands for something large, and means nothing to a reader.
bool is_fingerprint(const std::string& name);

/// Each gives a part of Settings::identity.
std::map<std::string, std::string> describe(const Recipe& recipe);
std::string fingerprint(const Graph& graph);
std::string fingerprint(const std::vector<Feed>& feeds);
std::string fingerprint(const std::vector<std::string>& names);
std::string fingerprint(const TensorMap& tensors);

}  // namespace convoy
