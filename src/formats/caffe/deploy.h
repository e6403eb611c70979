#pragma once

#include <string>

#include "graph/graph.h"

namespace convoy::caffe {

/// The text of a deploy.prototxt that predicts what `graph`, of either phase, does, given the result of
/// write_weights(). A softmax loss becomes a softmax; other losses, accuracies and their labels are left out.
/// Throws an InputError that says why, if stock Caffe cannot express the net.
std::string write_deploy(const Graph& graph, const std::string& net_name);

}  // namespace convoy::caffe
