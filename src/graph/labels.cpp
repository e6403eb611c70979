#include "graph/labels.h"

#include <algorithm>

#include "graph/ops/classification.h"
#include "graph/ops/gather.h"
#include "graph/ops/reshape.h"
#include "graph/ops/sigmoid_loss.h"

namespace convoy {

ValueId source_of(const Graph& graph, ValueId value) {
  while (const Node* node = graph.producer(value)) {
    if (node->op.as<Reshape>() == nullptr && node->op.as<StopGradient>() == nullptr) break;
    value = node->inputs[0];
  }
  return value;
}

std::vector<LabelUse> label_uses(const Graph& graph) {
  std::vector<LabelUse> uses;
  for (const Node& node : graph.nodes()) {
    const auto note_indices = [&](int64_t axis, std::optional<int64_t> ignore_label) {
      const ValueId labels = source_of(graph, node.inputs[1]);
      if (std::ranges::find(graph.inputs(), labels) == graph.inputs().end()) return;
      const Shape scores = graph.shape(node.inputs[0]);
      uses.push_back({graph[labels].name, scores[scores.resolve_axis(axis)], ignore_label, node.origin});
    };
    const auto note = [&](const auto* op) {
      if (op != nullptr) note_indices(op->axis, op->ignore_label);
    };
    if (const auto* gather = node.op.as<Gather>()) {
      // Indices into a batch have no bound that holds for every batch.
      const ValueId table = node.inputs[0];
      const bool is_batch = gather->axis == 0 && graph.variable(source_of(graph, table)) == nullptr;
      if (!is_batch) note_indices(gather->axis, std::nullopt);
    }
    if (const auto* sigmoid = node.op.as<SigmoidLoss>()) {
      const ValueId targets = source_of(graph, node.inputs[1]);
      if (std::ranges::count(graph.inputs(), targets) != 0) {
        uses.push_back(
            {graph[targets].name, graph.shape(targets).elements(1), sigmoid->ignore_label, node.origin, true});
      }
    }
    note(node.op.as<SoftmaxLoss>());
    note(node.op.as<Accuracy>());
    note(node.op.as<OneHot>());
  }
  return uses;
}

}  // namespace convoy
