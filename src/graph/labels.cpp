#include "graph/labels.h"

#include <algorithm>

#include "graph/ops/classification.h"
#include "graph/ops/reshape.h"

namespace convoy {
namespace {

/// The value whose very elements this one holds.
ValueId source_of(const Graph& graph, ValueId value) {
  while (const Node* node = graph.producer(value)) {
    if (node->op.as<Reshape>() == nullptr && node->op.as<StopGradient>() == nullptr) break;
    value = node->inputs[0];
  }
  return value;
}

}  // namespace

std::vector<LabelUse> label_uses(const Graph& graph) {
  std::vector<LabelUse> uses;
  for (const Node& node : graph.nodes()) {
    const auto note = [&](const auto* op) {
      if (op == nullptr) return;
      const ValueId labels = source_of(graph, node.inputs[1]);
      if (std::ranges::find(graph.inputs(), labels) == graph.inputs().end()) return;
      const Shape scores = graph.shape(node.inputs[0]);
      uses.push_back({graph[labels].name, scores[scores.resolve_axis(op->axis)], op->ignore_label, node.origin});
    };
    note(node.op.as<SoftmaxLoss>());
    note(node.op.as<Accuracy>());
    note(node.op.as<OneHot>());
  }
  return uses;
}

}  // namespace convoy
