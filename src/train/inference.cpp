#include "train/inference.h"

#include <algorithm>

#include "graph/ops/batch_norm.h"
#include "graph/ops/dropout.h"
#include "graph/rewrite.h"

namespace convoy {
namespace {

/// Puts `op` in place of a BatchNorm node. Layers may share statistics, and which of them assign those may change, so
/// it reads whatever content is the latest.
void replace_batch_norm(Rewriter& rewriter, const Graph& from, const Node& node, const BatchNorm& op) {
  ValueIds inputs;
  for (const ValueId input : node.inputs) {
    const Variable* variable = input ? from.variable(input) : nullptr;
    inputs.push_back(variable != nullptr ? rewriter.graph().add_variable(*variable) : rewriter[input]);
  }
  rewriter.replace(node.outputs[BatchNorm::kY], add_batch_norm(rewriter.graph(), op, inputs, node.origin));
}

Graph for_inference(const Graph& training) {
  Rewriter rewriter(training);
  for (const Node& node : training.nodes()) {
    if (node.op.as<Dropout>() != nullptr) {
      rewriter.replace(node.outputs[0], rewriter[node.inputs[0]]);
    } else if (const auto* norm = node.op.as<BatchNorm>()) {
      BatchNorm frozen = *norm;
      frozen.training = false;
      replace_batch_norm(rewriter, training, node, frozen);
    } else {
      rewriter.copy(node);
    }
  }
  return std::move(rewriter).finish();
}

bool has_batch_norm(const Graph& net, bool training) {
  return std::ranges::any_of(net.nodes(), [&](const Node& node) {
    const auto* norm = node.op.as<BatchNorm>();
    return norm != nullptr && norm->training == training;
  });
}

}  // namespace

bool normalizes(const Graph& net) { return has_batch_norm(net, /*training=*/true); }

bool has_frozen_statistics(const Graph& net) { return has_batch_norm(net, /*training=*/false); }

Net for_inference(const Net& training) {
  Net net = training;
  for (Feed& feed : net.feeds) {
    feed.source.clear();
    feed.transform.mirror = false;
  }
  net.build = [build = training.build](const ShapeMap& inputs) { return for_inference(build(inputs)); };
  return net;
}

Graph for_calibration(const Graph& net) {
  Rewriter rewriter(net);
  for (const Node& node : net.nodes()) {
    if (const auto* norm = node.op.as<BatchNorm>()) {
      replace_batch_norm(rewriter, net, node, {.training = true, .epsilon = norm->epsilon, .keep = 0});
    } else {
      rewriter.copy(node);
    }
  }
  return std::move(rewriter).finish();
}

}  // namespace convoy
