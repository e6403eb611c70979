#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "data/dataset.h"
#include "graph/task.h"

namespace convoy {

/// What the metrics are taken of: scores [batch, classes or values, spatial...], and labels.
struct Measurement {
  Task task;
  size_t label_input = 0;  ///< The index of `task.labels`.
  Shape sample;            ///< Of the scores.
  int64_t top_k = 1;       ///< Above 1 only for one class a sample.
  bool has_average_precision = false;

  bool is_per_pixel() const { return sample.elements(1) > 1; }
  /// The metric that best tells how good a model is at the task, however rare some classes are.
  std::string headline() const;
};

/// For `rows` of the data, by the graph's weightiest loss or else its last accuracy. There is none if that compares no
/// blob with an input, sample by sample.
std::optional<Measurement> measurement_of(const Net& net, const Graph& graph, const Dataset& dataset, int64_t rows,
                                          std::optional<int64_t> top_k, const Notify& notify);

}  // namespace convoy
