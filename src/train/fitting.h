#pragma once

#include <vector>

#include "data/dataset.h"
#include "graph/head.h"
#include "train/problem.h"

// Nets come with a loss or without, for other classes, and seldom say what their inputs should be. These functions
// change a problem's nets so that they fit the user's data. Each tells `notify` what it decides, and throws an
// InputError if the two cannot be made to fit.

namespace convoy {

/// What fit_for_training() found and decided, beside the nets.
struct Fitting {
  Dataset dataset;
  /// Whether the net is not one whose file says how to train it, nor a built-in one that starts afresh.
  bool needs_recipe = false;
  Head head;  ///< Empty unless it may differ from that of the weights.
  bool head_is_new = false;
  bool renames_classes = false;  ///< Whether the net had names for its classes, and the data have others.
  std::vector<float> class_weights;
};

/// Attaches the loss, resizes the head, and settles the preprocessing and the first values. See open_feeds() for
/// `ranks`.
Fitting fit_for_training(Problem& problem, const Request& request, const Notify& notify, Collective* ranks = nullptr);

/// The problem's weights, less a head that does not suit the fitted net.
TensorMap load_weights(const Problem& problem, const Graph& graph, const Fitting& fitting, const Notify& notify);

/// A graph of the fitted net as this run trains it: with what is frozen, and the weights of the classes. A model keeps
/// neither, so that the next run chooses anew.
Graph as_trained(const Graph& net, const Fitting& fitting, const Request& request, const Notify& notify);

/// Settles the preprocessing, attaches a loss if the net has none, and opens the data. The head stays as it is.
Dataset fit_for_testing(Problem& problem, const Request& request, const Notify& notify);

/// Only settles the preprocessing: for `samples` if there are any, or else for the request's data.
void fit_for_prediction(Problem& problem, const Request& request, const Notify& notify,
                        const Source* samples = nullptr);

/// Whether the net has a loss, or else the request's data have labels beyond the net's own inputs.
bool has_labels(const Problem& problem, const Request& request);

}  // namespace convoy
