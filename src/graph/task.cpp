#include "graph/task.h"

#include "graph/labels.h"
#include "graph/ops/classification.h"
#include "graph/ops/distance.h"
#include "graph/ops/sigmoid_loss.h"

namespace convoy {
namespace {

/// Of equal weights the last, since auxiliary heads come first.
const Node* main_loss(const Graph& graph) {
  const Output* main = nullptr;
  for (const Output& output : graph.outputs()) {
    if (output.loss_weight > 0 && (main == nullptr || output.loss_weight >= main->loss_weight)) main = &output;
  }
  return main != nullptr ? graph.producer(main->value) : nullptr;
}

}  // namespace

std::optional<Task> task_of(const Graph& graph) {
  const Node* loss = main_loss(graph);
  if (loss == nullptr || !loss->input(1)) return std::nullopt;
  const ValueId scores = loss->inputs[0];
  const ValueId labels = source_of(graph, loss->inputs[1]);
  if (graph.producer(labels) != nullptr || graph.variable(labels) != nullptr) return std::nullopt;
  const Shape shape = graph.shape(scores);
  if (shape.rank() < 2 || graph[scores].name.empty() || graph.find(graph[scores].name) != scores) {
    return std::nullopt;
  }

  Task task{.scores = graph[scores].name, .labels = graph[labels].name};
  if (const auto* softmax = loss->op.as<SoftmaxLoss>(); softmax != nullptr && shape.resolve_axis(softmax->axis) == 1) {
    task.kind = shape.elements(2) > 1 ? Task::Kind::segmentation : Task::Kind::classes;
    task.ignore_label = softmax->ignore_label;
  } else if (const auto* sigmoid = loss->op.as<SigmoidLoss>()) {
    task.kind = Task::Kind::tags;
    task.ignore_label = sigmoid->ignore_label;
  } else if (loss->op.as<DistanceLoss>() != nullptr) {
    task.kind = Task::Kind::regression;
  } else {
    return std::nullopt;
  }
  return task;
}

}  // namespace convoy
