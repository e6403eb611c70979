#include "graph/averaging.h"

#include "graph/ops/average.h"
#include "graph/ops/classification.h"
#include "graph/ops/distance.h"
#include "graph/ops/reduce.h"
#include "graph/ops/reshape.h"
#include "graph/ops/sigmoid_loss.h"
#include "graph/ops/unary.h"

namespace convoy {
namespace {

/// Whether the node only scales or reshapes its input, which then combines as its output does.
bool is_transparent(const Node& node) {
  const auto* unary = node.op.as<Unary>();
  return node.op.as<Reshape>() != nullptr ||
         (unary != nullptr && unary->kind == Unary::Kind::identity && unary->shift == 0);
}

}  // namespace

Averaging averaging_of(const Graph& graph, ValueId output) {
  const Node* node = graph.producer(output);
  if (node == nullptr || node->outputs[0] != output) return {};
  if (is_transparent(*node)) return averaging_of(graph, node->inputs[0]);
  const auto mean = [&](bool count_depends_on_data) {
    return count_depends_on_data ? Averaging{Averaging::Kind::by_count, node->outputs[1]}
                                 : Averaging{Averaging::Kind::by_samples};
  };
  const auto normalized = [&](SoftmaxLoss::Normalization normalization, bool labels_count_unevenly) {
    if (normalization == SoftmaxLoss::Normalization::none) return Averaging{};
    return mean(normalization == SoftmaxLoss::Normalization::valid && labels_count_unevenly);
  };
  if (const auto* loss = node->op.as<SoftmaxLoss>()) {
    return normalized(loss->normalization, loss->ignore_label || node->input(2));
  }
  if (const auto* loss = node->op.as<SigmoidLoss>())
    return normalized(loss->normalization, loss->ignore_label.has_value());
  if (const auto* accuracy = node->op.as<Accuracy>()) return mean(accuracy->ignore_label.has_value());
  if (node->op.as<DistanceLoss>() != nullptr) return mean(false);
  if (node->op.as<Average>() != nullptr) return mean(true);
  if (const auto* reduce = node->op.as<Reduce>(); reduce != nullptr && reduce->kind == Reduce::Kind::mean) {
    const Shape input = graph.shape(node->inputs[0]);
    if (input.rank() > 0 && reduce->reduces(input)[0]) return mean(false);
  }
  return {};
}

}  // namespace convoy
