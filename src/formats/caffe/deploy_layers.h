#pragma once

#include <string>
#include <vector>

#include "graph/graph.h"

// Ops as layers of Caffe 1.0, the last release, which has neither a Clip layer nor pooling that rounds down.

namespace convoy::caffe {

/// A layer without its names: `type: TYPE  BLOCK { FIELDS }`.
struct DeployLayer {
  std::string type;
  std::string block;
  std::vector<std::string> fields;
};

DeployLayer input_layer(const Shape& shape);

/// The layers that do a node's work, each on the top of the one before. Those with blobs come first.
/// Throws an InputError that says why, if there are none.
std::vector<DeployLayer> to_layers(const Graph& graph, const Node& node);

/// The inputs of a node that are neither blobs nor attributes of its layers.
ValueIds bottoms_of(const Graph& graph, const Node& node);

}  // namespace convoy::caffe
