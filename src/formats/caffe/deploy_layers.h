#pragma once

#include <fmt/format.h>

#include <string>
#include <vector>

#include "graph/graph.h"
#include "graph/ops/window.h"

// Ops as layers of Caffe 1.0, the last release, which has neither a Clip layer nor pooling that rounds down.

namespace convoy::caffe {

/// A layer without its names: `type: TYPE  BLOCK { FIELDS }`.
struct DeployLayer {
  std::string type;
  std::string block;
  std::vector<std::string> fields;
  /// Indices into the node's bottoms followed by the tops of its earlier layers. None means the top of the layer
  /// before or, for the first, all the node's bottoms.
  std::vector<size_t> bottoms;
};

using Layers = std::vector<DeployLayer>;
using Fields = std::vector<std::string>;

std::string field(std::string_view name, const auto& value) { return fmt::format("{}: {}", name, value); }

DeployLayer power_layer(float scale, float shift, float exponent = 1);
DeployLayer eltwise_layer(std::string_view operation);
DeployLayer reshape_layer(const std::vector<int64_t>& dims);
/// Of a convolution or a pooling.
void add_window(Fields& fields, const Window& window);

DeployLayer input_layer(const Shape& shape);

/// The layers that do a node's work. Those with blobs come first, and the last makes the node's tops.
/// Throws an InputError that says why, if there are none.
Layers to_layers(const Graph& graph, const Node& node);
/// The same for the general ops, which Caffe has to spell out. Empty for any other.
Layers spell_out(const Graph& graph, const Node& node);

bool reads_variables(const Graph& graph, const Node& node);
/// Throws an InputError if the node reads any.
void expect_no_variables(const Graph& graph, const Node& node);

/// The inputs of a node that are neither blobs nor attributes of its layers.
ValueIds bottoms_of(const Graph& graph, const Node& node);

}  // namespace convoy::caffe
