#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/graph.h"

namespace convoy {

/// What a net predicts. Its scores are [batch, classes or values, spatial...], before any softmax or sigmoid.
struct Task {
  enum class Kind : uint8_t {
    classes,       ///< One class for a sample. A softmax gives the probabilities.
    tags,          ///< Each score is a yes or no of its own, labelled 1 or 0. A sigmoid gives the probabilities.
    regression,    ///< The scores are the predictions.
    segmentation,  ///< One class for each pixel or voxel. A softmax gives the probabilities.
  };

  Kind kind = Kind::classes;
  std::string scores;                ///< The name of a value, for Graph::find().
  std::string labels;                ///< The name of an input.
  std::vector<std::string> classes;  ///< The name of each, if the training data had names.
  std::optional<int64_t> ignore_label;

  bool operator==(const Task&) const = default;
};

constexpr auto names_of(Task::Kind /*tag*/) {
  return std::to_array<std::string_view>({"classes", "tags", "regression", "segmentation"});
}

/// What the graph's weightiest loss implies, if that compares a named value with an input. It has no class names.
std::optional<Task> task_of(const Graph& graph);

}  // namespace convoy
