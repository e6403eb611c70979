#pragma once

#include <optional>

#include "train/problem.h"

namespace convoy {

/// The test phase of the net that a request names, with its weights: what `predict` and `export` start from.
struct TrainedNet {
  Net net;
  /// At the shapes that the net states or was stored with. If it has none, at those of its data, which need no labels
  /// if those would be classes.
  Graph graph;
  std::optional<Task> task;
  TensorMap weights;  ///< Of every variable of the graph.
};

/// Throws an InputError if something is wrong with the net or the weights, or if there are none.
TrainedNet read_trained_net(const Request& request, const Problem& problem, const Notify& notify);

/// The net's feeds, less the columns that are not inputs of `part`.
std::vector<Feed> feeds_of(const Net& net, const Graph& part);

}  // namespace convoy
