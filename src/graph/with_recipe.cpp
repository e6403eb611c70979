#include "graph/with_recipe.h"

#include "graph/ops/batch_norm.h"
#include "graph/ops/classification.h"
#include "graph/ops/sigmoid_loss.h"
#include "graph/revision.h"

namespace convoy {

Graph with_recipe(const Graph& net, const Recipe& recipe, int ranks, const Notify& notify) {
  if (recipe.label_smoothing == 0 && !recipe.sync_batch_norm && !recipe.statistics_keep) return net;

  bool has_cross_entropy = false;
  bool has_batch_norm = false;
  const auto smoothed = [&](auto loss) {
    has_cross_entropy = true;
    loss.smoothing = recipe.label_smoothing;
    return loss;
  };
  const auto adjusted = [&](BatchNorm norm) {
    has_batch_norm = true;
    norm.synchronized = recipe.sync_batch_norm && ranks > 1;
    norm.keep = recipe.statistics_keep.value_or(norm.keep);
    return norm;
  };
  Graph graph = revise(net, {.node = [&](Node& node) {
                         if (const auto* loss = node.op.as<SoftmaxLoss>()) node.op = smoothed(*loss);
                         if (const auto* loss = node.op.as<SigmoidLoss>()) node.op = smoothed(*loss);
                         if (const auto* norm = node.op.as<BatchNorm>(); norm != nullptr && norm->training)
                           node.op = adjusted(*norm);
                       }});

  if (recipe.label_smoothing != 0 && !has_cross_entropy) {
    notify("label_smoothing has no effect, since the net's loss is no softmax or sigmoid cross-entropy");
  }
  if (!has_batch_norm) {
    constexpr const char* kReason = " has no effect, since no BatchNorm of the net uses the batch's statistics";
    if (recipe.sync_batch_norm) notify(std::string("sync_batch_norm") + kReason);
    if (recipe.statistics_keep) notify(std::string("moving_average_fraction") + kReason);
  }
  return graph;
}

}  // namespace convoy
