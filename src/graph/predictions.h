#pragma once

#include <span>
#include <string>

#include "graph/graph.h"

namespace convoy {

/// The part of a net that predicts, with only the inputs and variables that it needs. Its outputs have distinct names.
///
/// They are the net's own, but for those that involve a loss or a label; and, for each label, what the weightiest loss
/// compares with it. Where that loss holds a softmax or a sigmoid, "prob" shows the result, unless the net has the
/// scores or their probabilities as an output of its own. Throws an InputError if that leaves nothing.
Graph prediction_graph(const Graph& net);

/// The same, with these blobs of the net or of its prediction graph as the outputs. Throws an InputError that lists the
/// names if one is not among them.
Graph feature_graph(const Graph& net, std::span<const std::string> blobs);

}  // namespace convoy
