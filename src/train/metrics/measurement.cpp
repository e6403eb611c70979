#include "train/metrics/measurement.h"

#include <algorithm>
#include <ranges>

#include "graph/ops/classification.h"
#include "graph/ops/softmax.h"
#include "train/metrics/class_scores.h"

namespace convoy {
namespace {

/// Average precision keeps every score on the local disk.
constexpr int64_t kMostScores = int64_t{1} << 28;

/// What an Accuracy implies, or the OneHot within a rarer loss.
std::optional<Task> task_of_labels(const Graph& graph) {
  for (const Node& node : std::views::reverse(graph.nodes())) {
    const auto implied = [&](const auto* op) -> std::optional<Task> {
      if (op == nullptr || std::ranges::count(graph.inputs(), node.inputs[1]) == 0) return std::nullopt;
      ValueId scores = node.inputs[0];
      if (const Node* last = graph.producer(scores); last != nullptr && last->op.as<Softmax>() != nullptr) {
        if (graph.find(graph[last->inputs[0]].name) == last->inputs[0]) scores = last->inputs[0];
      }
      const Shape shape = graph.shape(scores);
      if (graph.find(graph[scores].name) != scores || shape.resolve_axis(op->axis) != 1) return std::nullopt;
      return Task{.kind = shape.elements(2) > 1 ? Task::Kind::segmentation : Task::Kind::classes,
                  .scores = graph[scores].name,
                  .labels = graph[node.inputs[1]].name,
                  .ignore_label = op->ignore_label};
    };
    if (std::optional<Task> task = implied(node.op.as<Accuracy>())) return task;
    if (std::optional<Task> task = implied(node.op.as<OneHot>())) return task;
  }
  return std::nullopt;
}

}  // namespace

std::string Measurement::headline() const {
  if (task.kind == Task::Kind::regression) return "mae";
  if (is_per_pixel()) return "dice";
  return task.kind == Task::Kind::tags && has_average_precision ? "average_precision" : "f1";
}

std::optional<Measurement> measurement_of(const Net& net, const Graph& graph, const Dataset& dataset, int64_t rows,
                                          std::optional<int64_t> top_k, const Notify& notify) {
  std::optional<Task> task = task_of(graph);
  if (!task) task = task_of_labels(graph);
  if (!task || task->scores.empty()) return std::nullopt;
  const Shape scores = graph.shape(graph.find(task->scores));
  if (scores[0] != graph.shape(graph.inputs().front())[0]) return std::nullopt;

  const auto labels = std::ranges::find(dataset.inputs(), task->labels, &Dataset::Input::name);
  const size_t input = labels - dataset.inputs().begin();
  task->classes =
      net.task && !net.task->classes.empty() ? net.task->classes : dataset.source().columns()[input].classes;
  Measurement measurement = {.task = *task, .label_input = input, .sample = scores.slice(1)};
  if (task->kind == Task::Kind::regression || measurement.is_per_pixel()) return measurement;

  const int64_t classes = scores[1];
  if (task->kind == Task::Kind::classes) measurement.top_k = top_k.value_or(classes > kDefaultTopK ? kDefaultTopK : 1);
  measurement.has_average_precision = rows <= kMostScores / classes;
  if (!measurement.has_average_precision) {
    notify(fmt::format("average precision is left out: {} samples of {} classes are beyond its limit of {} scores",
                       rows, classes, kMostScores));
  }
  return measurement;
}

}  // namespace convoy
