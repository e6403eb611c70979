#include "backend/cpu/fused_ops.h"
#include "backend/cpu/passes/passes.h"
#include "graph/rewrite.h"

namespace convoy::cpu {
namespace {

void expand(Rewriter& rewriter, const Node& node, const BatchNorm& norm) {
  const auto add = [&](const Op& op, const ValueIds& inputs) {
    return rewriter.graph().add_node(op, inputs, node.origin);
  };
  const auto input = [&](int index) { return rewriter[node.input(index)]; };
  const ValueId x = input(BatchNorm::kX);

  ValueIds stored{input(BatchNorm::kMean), input(BatchNorm::kVariance), input(BatchNorm::kCount)};
  ValueIds statistics;
  if (norm.training) {
    stored.insert(stored.begin(), add(ChannelMoments{}, {x})[0]);
    statistics = add(BatchStatistics{norm, pixels_of(rewriter.graph().shape(x))}, stored);
    for (size_t i = 0; i < statistics.size(); ++i) rewriter.replace(node.outputs[i + 1], statistics[i]);
  } else {
    statistics = add(StoredStatistics{norm.epsilon}, stored);
  }
  const ValueIds factors =
      add(ChannelFactors{}, {statistics[0], statistics[1], input(BatchNorm::kScale), input(BatchNorm::kShift)});
  rewriter.replace(node.outputs[BatchNorm::kY], add(Fused<Pointwise>{}, {x, {}, {}, factors[0], factors[1]})[0]);
}

void expand_gradient(Rewriter& rewriter, const Node& node) {
  ValueIds inputs = rewriter[node.inputs];
  inputs.push_back(rewriter.graph().add(GradientSums{}, {inputs[0], inputs[1], inputs[2]}, node.origin));
  const ValueIds outputs = rewriter.graph().add_node(node.op, inputs, node.origin);
  for (size_t i = 0; i < outputs.size(); ++i) rewriter.replace(node.outputs[i], outputs[i]);
}

}  // namespace

Graph expand_batch_norms(const Graph& graph) {
  Rewriter rewriter(graph);
  for (const Node& node : graph.nodes()) {
    if (const auto* norm = node.op.as<BatchNorm>()) {
      expand(rewriter, node, *norm);
    } else if (node.op.as<BatchNormGradient>() != nullptr) {
      expand_gradient(rewriter, node);
    } else {
      rewriter.copy(node);
    }
  }
  return std::move(rewriter).finish();
}

}  // namespace convoy::cpu
