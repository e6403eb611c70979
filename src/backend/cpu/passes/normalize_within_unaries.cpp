#include <algorithm>

#include "backend/cpu/fused_ops.h"
#include "backend/cpu/passes/passes.h"
#include "graph/rewrite.h"

namespace convoy::cpu {
namespace {

bool only_normalizes(const Node& node) {
  const auto* pointwise = node.op.as<Fused<Pointwise>>();
  return pointwise != nullptr && !pointwise->epilogue.rectifier && !node.input(Epilogue::kAddend);
}

/// Replaces a UnaryGradient, given the (x, scale, shift) of its normalization, and takes on the sums that follow it.
void fuse_gradient(const Graph& graph, const Readers& readers, const Node& node, ValueIds inputs, Edits& edits) {
  const ValueId x = inputs[0];
  inputs.insert(inputs.begin(), node.inputs[0]);
  ValueIds outputs = node.outputs;
  for (const Node* sums : readers.of(node.outputs[0])) {
    if (sums->op.as<GradientSums>() == nullptr || sums->inputs[1] != x) continue;
    if (graph.producer(sums->inputs[2]) > &node) continue;  // Stored statistics are worked out later.
    inputs.push_back(sums->inputs[2]);
    outputs.push_back(sums->outputs[0]);
    edits.remove(*sums);
    break;
  }
  edits.replace(node, {NormalizedUnaryGradient{node.op.as<UnaryGradient>()->forward}, inputs, outputs, node.origin});
}

}  // namespace

Graph normalize_within_unaries(const Graph& graph) {
  const Readers readers(graph);
  Edits edits;
  for (const Node& norm : graph.nodes()) {
    if (!only_normalizes(norm)) continue;
    const ValueId y = norm.outputs[Epilogue::kY];
    const auto can_take_it = [](const Node* reader) {
      return reader->op.as<Unary>() != nullptr || reader->op.as<UnaryGradient>() != nullptr;
    };
    if (readers.escapes(y) || !std::ranges::all_of(readers.of(y), can_take_it)) continue;

    const ValueIds inputs{norm.inputs[Epilogue::kData], norm.inputs[Epilogue::kScale], norm.inputs[Epilogue::kShift]};
    for (const Node* reader : readers.of(y)) {
      if (const auto* unary = reader->op.as<Unary>()) {
        edits.replace(*reader, {NormalizedUnary{*unary}, inputs, reader->outputs, reader->origin});
      } else {
        fuse_gradient(graph, readers, *reader, inputs, edits);
      }
    }
  }
  return edits.apply(graph);
}

}  // namespace convoy::cpu
