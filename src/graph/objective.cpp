#include "graph/objective.h"

#include <algorithm>

#include "core/error.h"
#include "graph/head.h"
#include "graph/ops/activation.h"
#include "graph/ops/classification.h"
#include "graph/ops/constant.h"
#include "graph/ops/distance.h"
#include "graph/ops/reshape.h"
#include "graph/ops/sigmoid_loss.h"
#include "graph/ops/softmax.h"
#include "graph/ops/unary.h"
#include "graph/revision.h"
#include "graph/rewrite.h"

namespace convoy {
namespace {

/// The softmax or the sigmoid that a value comes from, with at most a logarithm and reshapes between; or null.
const Node* normalizer_of(const Graph& net, ValueId value) {
  for (const Node* node = net.producer(value); node != nullptr; node = net.producer(node->inputs[0])) {
    const auto* activation = node->op.as<Activation>();
    if (node->op.as<Softmax>() != nullptr) return node;
    if (activation != nullptr && activation->kind == Activation::Kind::sigmoid) return node;
    const auto* unary = node->op.as<Unary>();
    if (node->op.as<Reshape>() == nullptr && (unary == nullptr || unary->kind != Unary::Kind::log)) break;
  }
  return nullptr;
}

std::vector<Output> predictions_of(const Graph& net) {
  std::vector<Output> outputs = net.outputs();
  std::erase_if(outputs, [&](const Output& output) {
    return output.loss_weight != 0 || net.shape(output.value).rank() == 0 || net.producer(output.value) == nullptr;
  });
  return outputs;
}

bool suits(const Node& normalizer, Task::Kind kind) {
  if (normalizer.op.as<Softmax>() == nullptr) return kind == Task::Kind::tags;
  return kind == Task::Kind::classes || kind == Task::Kind::segmentation;
}

Op loss_for(const Task& task) {
  if (task.kind == Task::Kind::tags) return SigmoidLoss{.ignore_label = task.ignore_label};
  if (task.kind == Task::Kind::regression) return DistanceLoss{.per_element = true};
  return SoftmaxLoss{.ignore_label = task.ignore_label};
}

}  // namespace

ValueId scores_of(const Graph& net) {
  if (const std::optional<Task> task = task_of(net)) return net.find(task->scores);
  const std::vector<Output> outputs = predictions_of(net);
  if (outputs.empty()) throw InputError("the net has no output that labels could be compared with");
  ValueId scores = outputs.front().value;
  for (const Output& output : outputs) {
    if (const Node* normalizer = normalizer_of(net, output.value)) scores = normalizer->inputs[0];
  }
  if (net.producer(scores) == nullptr) throw InputError("the net has no layer before its softmax or sigmoid");
  return scores;
}

Graph with_objective(const Graph& net, const Task& task, int64_t count, const Shape& labels, Phase phase) {
  // Rewrites renumber the values, and keep their names.
  Graph graph = net;
  const ValueId own = scores_of(net);
  if (net[own].name.empty() || net.find(net[own].name) != own) graph.set_name(own, free_name(net, "scores"));
  const std::string scores = graph[own].name;

  std::vector<Output> outputs = phase == Phase::test ? predictions_of(net) : std::vector<Output>();
  std::erase_if(outputs, [&](const Output& output) {
    const Node* normalizer = normalizer_of(net, output.value);
    return normalizer != nullptr && normalizer->inputs[0] == own && !suits(*normalizer, task.kind);
  });
  outputs.push_back({.value = own});
  graph = with_input_shapes(with_outputs(graph, outputs), {{task.labels, labels}});
  graph = with_score_count(graph, graph.find(scores), count);
  outputs.assign(graph.outputs().begin(), graph.outputs().end() - 1);

  const auto known = std::ranges::find(graph.inputs(), task.labels, [&](ValueId input) { return graph[input].name; });
  const ValueId truth = known != graph.inputs().end() ? *known : graph.add_input(task.labels, labels);
  const auto judge = [&](const std::string& wish, const Op& op, float weight) {
    const std::string name = free_name(graph, wish);
    const ValueId value = graph.add(op, {graph.find(scores), truth}, {.layer = name});
    graph.set_name(value, name);
    outputs.push_back({name, value, weight});
  };
  judge("loss", loss_for(task), 1);
  if (phase == Phase::test && task.kind == Task::Kind::regression) {
    judge("mae", DistanceLoss{.distance = DistanceLoss::Distance::absolute, .per_element = true}, 0);
  } else if (phase == Phase::test && task.kind != Task::Kind::tags) {
    judge("accuracy", Accuracy{.ignore_label = task.ignore_label}, 0);
  }
  return with_outputs(graph, outputs);
}

Graph with_class_weights(const Graph& net, const std::vector<float>& weights) {
  Rewriter rewriter(net);
  const ValueId constant = rewriter.graph().add(Constant{{std::ssize(weights)}, weights}, {});
  bool is_used = false;
  for (const Node& node : net.nodes()) {
    const bool is_cross_entropy = node.op.as<SoftmaxLoss>() != nullptr || node.op.as<SigmoidLoss>() != nullptr;
    if (!is_cross_entropy || score_count(net.shape(node.inputs[0])) != std::ssize(weights)) {
      rewriter.copy(node);
      continue;
    }
    const ValueIds results =
        rewriter.graph().add_node(node.op, {rewriter[node.inputs[0]], rewriter[node.inputs[1]], constant}, node.origin);
    for (size_t i = 0; i < results.size(); ++i) rewriter.replace(node.outputs[i], results[i]);
    is_used = true;
  }
  if (!is_used) throw InputError("the net's loss is not a cross-entropy over {} classes or tags", weights.size());
  return std::move(rewriter).finish();
}

}  // namespace convoy
