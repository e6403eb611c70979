#include "graph/simplify.h"

#include <algorithm>

#include "graph/ops/activation.h"
#include "graph/ops/batch_norm.h"
#include "graph/ops/binary.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/pooling.h"
#include "graph/ops/scale.h"
#include "graph/ops/unary.h"
#include "graph/rewrite.h"

namespace convoy {
namespace {

/// Whether the node scales and shifts each channel by variables.
bool is_channel_scale(const Graph& graph, const Node& node) {
  const auto* scale = node.op.as<Scale>();
  if (scale == nullptr || scale->axis != 1) return false;
  const auto fits = [&](ValueId value) {
    return !value || (graph.producer(value) == nullptr && graph.shape(value).rank() == 1);
  };
  return fits(node.input(1)) && fits(node.input(2));
}

Graph merge_scale_into_batch_norm(const Graph& graph) {
  const Readers readers(graph);
  Edits edits;
  for (const Node& norm : graph.nodes()) {
    if (norm.op.as<BatchNorm>() == nullptr || norm.input(BatchNorm::kScale) || norm.input(BatchNorm::kShift)) continue;
    const Node* scale = readers.only(norm.outputs[BatchNorm::kY]);
    if (scale == nullptr || !is_channel_scale(graph, *scale)) continue;
    Node merged = norm;
    merged.inputs.resize(BatchNorm::kScale);
    merged.inputs.insert(merged.inputs.end(), {scale->input(1), scale->input(2)});
    merged.outputs[BatchNorm::kY] = scale->outputs[0];
    edits.replace(norm, std::move(merged));
    edits.remove(*scale);
  }
  return edits.apply(graph);
}

Graph pool_before_activation(const Graph& graph) {
  const Readers readers(graph);
  Edits edits;
  for (const Node& node : graph.nodes()) {
    const auto* activation = node.op.as<Activation>();
    if (activation == nullptr || !activation->is_monotonic()) continue;
    const Node* pool = readers.only(node.outputs[0]);
    const auto* pooling = pool != nullptr ? pool->op.as<Pooling>() : nullptr;
    if (pooling == nullptr || pooling->kind != Pooling::Kind::max || readers.is_needed(pool->outputs[1])) continue;
    edits.replace(node, {pool->op, node.inputs, node.outputs, pool->origin});
    edits.replace(*pool, {node.op, node.outputs, {pool->outputs[0]}, node.origin});
  }
  return edits.apply(graph);
}

Graph drop_needless_broadcasts(const Graph& graph) {
  Edits edits;
  for (const Node& node : graph.nodes()) {
    const auto* binary = node.op.as<Binary>();
    if (binary == nullptr || graph.shape(node.inputs[0]) != graph.shape(node.inputs[1])) continue;
    if (binary->kind == Binary::Kind::add) edits.replace(node, {Sum{}, node.inputs, node.outputs, node.origin});
    if (binary->kind == Binary::Kind::multiply)
      edits.replace(node, {Product{}, node.inputs, node.outputs, node.origin});
  }
  return edits.apply(graph);
}

Graph recognize_silu(const Graph& graph) {
  const Readers readers(graph);
  Edits edits;
  for (const Node& node : graph.nodes()) {
    const auto* activation = node.op.as<Activation>();
    if (activation == nullptr || activation->kind != Activation::Kind::sigmoid) continue;
    const Node* product = readers.only(node.outputs[0]);
    if (product == nullptr || product->op.as<Product>() == nullptr) continue;
    if (!std::ranges::is_permutation(product->inputs, ValueIds{node.inputs[0], node.outputs[0]})) continue;
    edits.remove(node);
    edits.replace(*product, {Unary{Unary::Kind::silu}, node.inputs, product->outputs, product->origin});
  }
  return edits.apply(graph);
}

}  // namespace

Graph simplify(const Graph& graph) {
  Graph result = with_outputs(graph, graph.outputs());
  for (const auto pass :
       {drop_needless_broadcasts, recognize_silu, merge_scale_into_batch_norm, pool_before_activation}) {
    result = pass(result);
  }
  return result;
}

}  // namespace convoy
