#include "formats/caffe/folding.h"

#include <algorithm>
#include <optional>
#include <span>

#include "graph/ops/binary.h"
#include "graph/ops/concat.h"
#include "graph/ops/gather.h"
#include "graph/ops/inner_product.h"
#include "graph/ops/reduce.h"
#include "graph/ops/reshape.h"
#include "graph/ops/scale.h"
#include "graph/rewrite.h"

namespace convoy::caffe {
namespace {

/// Nodes in a row that belong to one layer.
using Nodes = std::span<const Node>;

/// What takes the place of the first `length` of some nodes.
struct Fold {
  size_t length = 0;
  DeployLayer layer;
  ValueIds inputs;
  ValueIds outputs;  ///< None for a top that has been pruned.
  Shapes shapes;     ///< Of the tops, unless it is the outputs' own.
};

bool is_variable(const Graph& graph, ValueId value) { return value && graph.variable(value) != nullptr; }

std::optional<Fold> fold_prelu(const Graph& graph, Nodes nodes) {
  const auto* binary = nodes.size() > 1 ? nodes[1].op.as<Binary>() : nullptr;
  if (binary == nullptr || binary->kind != Binary::Kind::prelu || nodes[0].op.as<Reshape>() == nullptr) return {};
  const ValueId slopes = nodes[0].inputs[0];
  const ValueId x = nodes[1].inputs[0];
  const Shape spread = graph.shape(nodes[0].outputs[0]);
  if (!is_variable(graph, slopes) || graph.shape(slopes).rank() > 1 || nodes[1].inputs[1] != nodes[0].outputs[0] ||
      spread.rank() == 0 || spread.rank() != graph.shape(x).rank() - 1 || spread.elements(1) != 1) {
    return {};
  }
  DeployLayer layer{"PReLU", "prelu_param"};
  if (spread[0] != graph.shape(x)[1] || graph.shape(slopes).rank() == 0) layer.fields = {field("channel_shared", true)};
  return Fold{2, layer, {x, slopes}, nodes[1].outputs};
}

std::optional<Fold> fold_embedding(const Graph& graph, Nodes nodes) {
  const auto* gather = nodes[0].op.as<Gather>();
  if (gather == nullptr || gather->axis != 0 || !is_variable(graph, nodes[0].inputs[0])) return {};
  const Shape table = graph.shape(nodes[0].inputs[0]);
  if (table.rank() != 2) return {};
  const auto* shift = nodes.size() == 2 ? nodes[1].op.as<Scale>() : nullptr;
  const bool has_bias = shift != nullptr && shift->axis == graph.shape(nodes[0].inputs[1]).rank() &&
                        nodes[1].inputs[0] == nodes[0].outputs[0] && !nodes[1].input(1) &&
                        is_variable(graph, nodes[1].input(2));
  return Fold{has_bias ? 2U : 1U,
              {"Embed",
               "embed_param",
               {field("input_dim", table[0]), field("num_output", table[1]), field("bias_term", has_bias)}},
              {nodes[0].inputs[1], nodes[0].inputs[0], has_bias ? nodes[1].inputs[2] : ValueId{}},
              nodes[has_bias ? 1 : 0].outputs};
}

std::optional<Fold> fold_im2col(const Graph& graph, Nodes nodes) {
  const auto* weights = nodes[0].op.as<Constant>();
  const auto* op = nodes.size() > 1 ? nodes[1].op.as<Convolution>() : nullptr;
  if (weights == nullptr || op == nullptr || nodes[1].inputs[1] != nodes[0].outputs[0] || nodes[1].input(2)) return {};
  const Shape x = graph.shape(nodes[1].inputs[0]);
  if (op->groups != x[1] || weights->shape[0] != x[1] * weights->shape.elements(1) ||
      weights->values != im2col_weights(*op, x).values) {
    return {};
  }
  DeployLayer layer{"Im2col", "convolution_param"};
  add_window(layer.fields, op->window);
  return Fold{2, layer, {nodes[1].inputs[0]}, nodes[1].outputs};
}

/// What the nodes read but do not make, in the order of the first reading.
ValueIds inputs_of(const Graph& graph, Nodes nodes) {
  ValueIds inputs;
  for (const Node& node : nodes) {
    for (const ValueId input : node.inputs) {
      if (!input || std::ranges::count(inputs, input) > 0) continue;
      if (const Node* maker = graph.producer(input); maker == nullptr || maker < nodes.data()) inputs.push_back(input);
    }
  }
  return inputs;
}

/// See layers/recurrent.cpp.
std::optional<Fold> fold_recurrent(const Graph& graph, Nodes nodes) {
  if (nodes[0].op.as<InnerProduct>() == nullptr && nodes[0].op.as<Reshape>() == nullptr) return {};
  const ValueIds inputs = inputs_of(graph, nodes);
  const auto variable = [&](std::string_view suffix) -> const Variable* {
    const auto found = std::ranges::find_if(inputs, [&](ValueId input) {
      return is_variable(graph, input) && graph.variable(input)->name.ends_with(suffix);
    });
    return found != inputs.end() ? graph.variable(*found) : nullptr;
  };
  const Variable* recurrent = variable(".recurrent_weight");
  if (recurrent == nullptr || recurrent->shape.rank() != 2) return {};
  const int64_t outputs = recurrent->shape[1];
  const bool is_lstm = recurrent->shape[0] != outputs;
  const int64_t bottoms = std::ranges::count_if(inputs, [&](ValueId input) { return !is_variable(graph, input); });
  const bool exposes = bottoms > (variable(".static_weight") != nullptr ? 3 : 2);

  const Shape x = graph.shape(inputs[0]);
  Fold fold{
      nodes.size(),
      {is_lstm ? "LSTM" : "RNN", "recurrent_param", {field("num_output", outputs), field("expose_hidden", exposes)}},
      inputs,
      ValueIds(1),
      {{x[0], x[1], outputs}}};
  if (exposes) fold.shapes.resize(is_lstm ? 3 : 2, {1, x[1], outputs});
  if (exposes && nodes.back().op.as<Split>() != nullptr)
    std::ranges::copy(nodes.back().outputs, std::back_inserter(fold.outputs));
  const auto named =
      std::ranges::find_if(nodes, [&](const Node& node) { return !graph[node.outputs[0]].name.empty(); });
  if (named != nodes.end() && named->op.as<Split>() == nullptr) fold.outputs[0] = named->outputs[0];
  return fold;
}

/// Caffe's layer gives either the indices or the values.
void add_arg_max(Rewriter& rewriter, const Graph& graph, const Node& node, const ArgMax& op) {
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    const Fields fields{field("axis", op.axis), field("top_k", op.top_k), field("out_max_val", i == 1)};
    rewriter.emit(FoldedLayer{{"ArgMax", "argmax_param", fields}, {graph.shape(node.outputs[i])}}, node.inputs,
                  {node.outputs[i]}, node.origin);
  }
}

/// The next layer may have the same name, but only a recurrent layer's last states come after a named top.
Nodes first_layer(const Graph& graph, Nodes nodes) {
  const auto belongs = [&](size_t i) { return i < nodes.size() && nodes[i].origin.layer == nodes[0].origin.layer; };
  size_t length = 1;
  while (belongs(length) && graph[nodes[length - 1].outputs[0]].name.empty()) ++length;
  const auto reads_inside = [&](const Node& node) {
    const Node* maker = node.input(0) ? graph.producer(node.inputs[0]) : nullptr;
    return maker != nullptr && maker >= nodes.data() && graph[node.inputs[0]].name.empty();
  };
  while (belongs(length) && reads_inside(nodes[length])) ++length;
  return nodes.first(length);
}

/// Adds the first node, or the layer that it begins. Returns how many nodes that took.
size_t add_first(Rewriter& rewriter, const Graph& graph, Nodes nodes) {
  for (const auto find : {fold_prelu, fold_embedding, fold_im2col, fold_recurrent}) {
    std::optional<Fold> fold = find(graph, nodes);
    if (!fold) continue;
    if (fold->shapes.empty()) fold->shapes = {graph.shape(fold->outputs[0])};
    fold->outputs.resize(fold->shapes.size());
    rewriter.emit(FoldedLayer{fold->layer, fold->shapes}, fold->inputs, fold->outputs, nodes[0].origin);
    return fold->length;
  }
  if (const auto* op = nodes[0].op.as<ArgMax>(); op != nullptr && op->last_wins) {
    add_arg_max(rewriter, graph, nodes[0], *op);
  } else {
    rewriter.copy(nodes[0]);
  }
  return 1;
}

}  // namespace

Graph fold_layers(const Graph& graph) {
  Rewriter rewriter(graph);
  for (Nodes rest = graph.nodes(); !rest.empty();) {
    rest = rest.subspan(add_first(rewriter, graph, first_layer(graph, rest)));
  }
  return std::move(rewriter).finish();
}

Constant im2col_weights(const Convolution& op, const Shape& x) {
  const int64_t taps = op.weight_shape(x, x[1]).elements(1);
  Constant weights{op.weight_shape(x, Shape{x[1], taps}.elements())};
  if (weights.shape.elements() > Constant::kMaxElements) {
    throw InputError("its channels times the square of its kernel's size are beyond the limit of {}",
                     Constant::kMaxElements);
  }
  weights.values.resize(weights.shape.elements());
  for (int64_t row = 0; row < weights.shape[0]; ++row) weights.values[row * taps + row % taps] = 1;
  return weights;
}

}  // namespace convoy::caffe
