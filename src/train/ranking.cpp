#include "train/ranking.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "core/error.h"
#include "graph/ops/activation.h"
#include "graph/ops/reshape.h"
#include "graph/ops/softmax.h"
#include "storage/text.h"

namespace convoy {
namespace {

using Type = TableColumn::Type;

const Op* op_behind(const Graph& graph, ValueId value) {
  const Node* node = graph.producer(value);
  while (node != nullptr && node->op.as<Reshape>() != nullptr) node = graph.producer(node->inputs[0]);
  return node != nullptr ? &node->op : nullptr;
}

bool is_softmax(const Op* op) { return op != nullptr && op->as<Softmax>() != nullptr; }

bool is_normalizer(const Op* op) {
  const auto* activation = op != nullptr ? op->as<Activation>() : nullptr;
  return is_softmax(op) || (activation != nullptr && activation->kind == Activation::Kind::sigmoid);
}

bool is_list(const Shape& scores) { return scores.rank() >= 2 && scores.elements(2) == 1; }

std::optional<Output> find_scores(const Graph& graph, const std::optional<Task>& task, bool insists) {
  const std::vector<Output>& outputs = graph.outputs();
  if (task && task->kind == Task::Kind::regression) return std::nullopt;
  if (task) {
    if (task->scores.empty()) {
      const auto normalized = std::ranges::find_if(
          outputs, [&](const Output& output) { return is_normalizer(op_behind(graph, output.value)); });
      return normalized != outputs.end() ? *normalized : outputs.front();
    }
    const ValueId scores = graph.find(task->scores);
    if (!scores) return std::nullopt;
    const auto shown = std::ranges::find_if(outputs, [&](const Output& output) {
      const Node* node = graph.producer(output.value);
      return output.value == scores || (node != nullptr && is_normalizer(&node->op) && node->inputs[0] == scores);
    });
    return shown != outputs.end() ? *shown : Output{task->scores, scores};
  }
  const auto found = std::ranges::find_if(outputs, [&](const Output& output) {
    return is_list(graph.shape(output.value)) && is_softmax(op_behind(graph, output.value));
  });
  if (found != outputs.end()) return *found;
  return insists && outputs.size() == 1 ? std::optional(outputs.front()) : std::nullopt;
}

}  // namespace

std::optional<Ranking> Ranking::of(const Graph& predictions, const std::optional<Task>& task,
                                   std::optional<int64_t> top_k) {
  const std::optional<Output> scores = find_scores(predictions, task, top_k.has_value());
  const bool has_list = scores && is_list(predictions.shape(scores->value));
  if (top_k && !has_list) throw InputError("--top-k needs a net that gives each sample one score for each class");
  const bool per_pixel = task && task->kind == Task::Kind::segmentation;
  if (!scores || (!has_list && !per_pixel)) return std::nullopt;

  Ranking ranking;
  ranking.blob_ = scores->name;
  ranking.shape_ = predictions.shape(scores->value).slice(1);
  const Op* last = op_behind(predictions, scores->value);
  ranking.per_pixel_ = per_pixel;
  ranking.is_binary_ = !per_pixel && ranking.shape_[0] == 1 && !is_softmax(last);
  const int64_t classes = ranking.is_binary_ ? 2 : ranking.shape_[0];
  ranking.top_k_ = std::min(top_k.value_or(kDefaultTopK), classes);
  if (!is_normalizer(last)) {
    const bool are_tags = task && task->kind == Task::Kind::tags && !ranking.is_binary_;
    ranking.scale_ = are_tags ? Scale::before_sigmoid : Scale::before_softmax;
  }
  if (task && !task->classes.empty()) {
    ranking.names_ = class_names(*task, classes);
    if (ranking.is_binary_ && task->classes.size() == 1) ranking.names_ = {"not " + task->classes[0], task->classes[0]};
    std::ranges::transform(ranking.names_, ranking.names_.begin(), escape_non_utf8);
  }
  return ranking;
}

std::vector<TableColumn> Ranking::columns() const {
  if (per_pixel_) {
    const bool is_narrow = shape_[0] <= std::numeric_limits<int16_t>::max();
    return {{"class", is_narrow ? Type::int16 : Type::int64, shape_.slice(1)}};
  }
  const Shape top{top_k_};
  std::vector<TableColumn> columns = {{"class", Type::int64},
                                      {"class_name", Type::text},
                                      {"probability", Type::float32},
                                      {"top_classes", Type::int64, top},
                                      {"top_class_names", Type::text, top},
                                      {"top_probabilities", Type::float32, top}};
  if (names_.empty()) std::erase_if(columns, [](const TableColumn& column) { return column.type == Type::text; });
  return columns;
}

std::vector<TableValues> Ranking::apply(std::span<const float> scores) {
  first_ = top_ = {};
  for (; !scores.empty(); scores = scores.subspan(shape_.elements())) {
    const std::span<const float> sample = scores.first(shape_.elements());
    if (per_pixel_) {
      append_likeliest(sample, shape_[0], first_.classes);
    } else {
      std::array<float, 2> pair{};
      rank_sample(by_class(sample, pair));
    }
  }
  if (per_pixel_) return {first_.classes};
  if (names_.empty()) return {first_.classes, first_.probabilities, top_.classes, top_.probabilities};
  return {first_.classes, first_.names, first_.probabilities, top_.classes, top_.names, top_.probabilities};
}

std::vector<float> Ranking::probabilities(std::span<const float> scores) const {
  std::vector<float> all;
  for (; !scores.empty() && !per_pixel_; scores = scores.subspan(shape_.elements())) {
    std::array<float, 2> pair{};
    const std::span<const float> sample = by_class(scores.first(shape_.elements()), pair);
    const LogSoftmax log_softmax(sample, std::ranges::max_element(sample, {}, comparable) - sample.begin());
    for (const float score : sample) all.push_back(probability_of(score, log_softmax));
  }
  return all;
}

std::span<const float> Ranking::by_class(std::span<const float> sample, std::array<float, 2>& pair) const {
  if (!is_binary_) return sample;
  // The sigmoid of x is the softmax of 0 and x.
  pair = {scale_ == Scale::probabilities ? 1 - sample[0] : 0, sample[0]};
  return pair;
}

float Ranking::probability_of(float score, const LogSoftmax& log_softmax) const {
  if (scale_ == Scale::before_softmax) return std::exp(log_softmax(score));
  return scale_ == Scale::before_sigmoid ? 1 / (1 + std::exp(-score)) : score;
}

void Ranking::rank_sample(std::span<const float> scores) {
  order_.resize(scores.size());
  std::iota(order_.begin(), order_.end(), 0);
  std::ranges::partial_sort(order_, order_.begin() + top_k_,
                            [&](int64_t a, int64_t b) { return precedes(scores, a, b); });

  const LogSoftmax log_softmax(scores, order_.front());
  const auto add = [&](int64_t index, Choices& choices) {
    choices.classes.push_back(index);
    choices.probabilities.push_back(probability_of(scores[index], log_softmax));
    if (!names_.empty()) choices.names.push_back(names_[index]);
  };
  add(order_.front(), first_);
  for (const int64_t index : std::span(order_).first(top_k_)) add(index, top_);
}

}  // namespace convoy
