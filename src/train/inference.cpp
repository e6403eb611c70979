#include "train/inference.h"

#include "graph/ops/batch_norm.h"
#include "graph/ops/dropout.h"
#include "graph/rewrite.h"

namespace convoy {
namespace {

Graph for_inference(const Graph& training) {
  Rewriter rewriter(training);
  for (const Node& node : training.nodes()) {
    if (node.op.as<Dropout>() != nullptr) {
      rewriter.replace(node.outputs[0], rewriter[node.inputs[0]]);
    } else if (const auto* norm = node.op.as<BatchNorm>()) {
      BatchNorm frozen = *norm;
      frozen.training = false;
      // Statistics are now never assigned, so a layer that shares them reads their first content too.
      ValueIds inputs;
      for (const ValueId input : node.inputs) {
        const Variable* variable = input ? training.variable(input) : nullptr;
        inputs.push_back(variable != nullptr ? rewriter.graph().add_variable(*variable) : rewriter[input]);
      }
      rewriter.replace(node.outputs[BatchNorm::kY], rewriter.graph().add(frozen, inputs, node.origin));
    } else {
      rewriter.copy(node);
    }
  }
  return std::move(rewriter).finish();
}

}  // namespace

Net for_inference(const Net& training) {
  Net net = training;
  for (Feed& feed : net.feeds) {
    feed.source.clear();
    feed.transform.mirror = false;
  }
  net.build = [build = training.build](const ShapeMap& inputs) { return for_inference(build(inputs)); };
  return net;
}

}  // namespace convoy
