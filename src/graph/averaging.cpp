#include "graph/averaging.h"

#include "graph/ops/classification.h"
#include "graph/ops/distance.h"

namespace convoy {

Averaging averaging_of(const Graph& graph, ValueId output) {
  const Node* node = graph.producer(output);
  if (node == nullptr || node->outputs[0] != output) return {};
  const auto mean = [&](bool count_depends_on_data) {
    return count_depends_on_data ? Averaging{Averaging::Kind::by_count, node->outputs[1]}
                                 : Averaging{Averaging::Kind::by_samples};
  };
  if (const auto* loss = node->op.as<SoftmaxLoss>()) {
    if (loss->normalization == SoftmaxLoss::Normalization::none) return {};
    return mean(loss->normalization == SoftmaxLoss::Normalization::valid && loss->ignore_label);
  }
  if (const auto* accuracy = node->op.as<Accuracy>()) return mean(accuracy->ignore_label.has_value());
  if (node->op.as<DistanceLoss>() != nullptr) return mean(false);
  return {};
}

}  // namespace convoy
