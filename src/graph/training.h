#pragma once

#include <string>

#include "graph/graph.h"
#include "graph/recipe.h"

// The two graphs of an iteration. The first runs once for each batch and leaves gradients in variables; the caller
// sums those over the ranks; the second moves the parameters.

namespace convoy {

/// The name of the variable that holds a parameter's gradient.
std::string gradient_name(const std::string& parameter);
/// The name of the variable that holds one of a parameter's histories, counted from zero.
std::string history_name(const std::string& parameter, int index);
/// Whether it names such a variable, or the history of the loss's scale.
bool is_history_name(const std::string& name);

struct GradientOptions {
  double batch_share = 1;   ///< This rank's part of the global batch.
  bool accumulate = false;  ///< Whether to add to the gradient variables, for the later batches of an iteration.
  int64_t batches = 1;      ///< Of an iteration.
  /// The number of ranks, if all have this very net. Some gradients may then be totals, which need no sum.
  int equal_ranks = 1;
  bool scale_loss = false;  ///< Whether the gradients are multiplied by a LossScale, which the update then undoes.
};

/// The forward and backward passes of `net`, with the same inputs. Every parameter that learns gets a gradient.
///
/// Output 0 is this rank's part of the weighted loss, and the net's scalar outputs follow, each as this rank's part.
/// Summed over the ranks, these and the gradients are what one rank would compute on the global batch.
/// Throws an InputError if the net has no loss, or nothing that learns.
Graph gradient_graph(const Graph& net, const GradientOptions& options = {});

/// One step of the optimizer on every parameter of `net` that learns. Its one input is the rate, a scalar.
/// It is for the gradients that the graph `gradients` leaves, if some of those are totals, or if it scales them.
Graph update_graph(const Graph& net, const Recipe& recipe, const Graph& gradients = {});

}  // namespace convoy
