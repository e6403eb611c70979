#include "backend/cpu/fused_ops.h"
#include "backend/cpu/passes/passes.h"
#include "graph/rewrite.h"

namespace convoy::cpu {

Graph expand_batch_norms(const Graph& graph) {
  Rewriter rewriter(graph);
  for (const Node& node : graph.nodes()) {
    const auto* norm = node.op.as<BatchNorm>();
    if (norm == nullptr) {
      rewriter.copy(node);
      continue;
    }
    const auto add = [&](const Op& op, const ValueIds& inputs) {
      return rewriter.graph().add_node(op, inputs, node.origin);
    };
    const auto input = [&](int index) { return rewriter[node.input(index)]; };
    const ValueId x = input(BatchNorm::kX);

    ValueIds stored{input(BatchNorm::kMean), input(BatchNorm::kVariance), input(BatchNorm::kCount)};
    ValueIds statistics;
    if (norm->training) {
      stored.insert(stored.begin(), add(ChannelMoments{}, {x})[0]);
      statistics = add(BatchStatistics{*norm, pixels_of(graph.shape(node.inputs[0]))}, stored);
      for (size_t i = 0; i < statistics.size(); ++i) rewriter.replace(node.outputs[i + 1], statistics[i]);
    } else {
      statistics = add(StoredStatistics{norm->epsilon}, stored);
    }
    const ValueIds factors =
        add(ChannelFactors{}, {statistics[0], statistics[1], input(BatchNorm::kScale), input(BatchNorm::kShift)});
    rewriter.replace(node.outputs[BatchNorm::kY], add(Fused<Pointwise>{}, {x, {}, {}, factors[0], factors[1]})[0]);
  }
  return std::move(rewriter).finish();
}

}  // namespace convoy::cpu
