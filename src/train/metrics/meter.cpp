#include "train/metrics/meter.h"

#include <fmt/format.h>

#include <cmath>
#include <limits>

#include "train/metrics/class_scores.h"

namespace convoy {
namespace {

constexpr double kUndefined = std::numeric_limits<double>::quiet_NaN();
constexpr const char* kAveragePrecision = "average_precision";

double ratio(double part, double whole) { return whole > 0 ? part / whole : kUndefined; }

/// As in scikit-learn, a class that is predicted or labelled counts, with zero for 0 / 0. Only a class that is labelled
/// has an average precision.
Scores macro_means(const std::vector<ClassMetrics>& classes, std::span<const double> predicted) {
  Scores means = classes.front().scores;
  for (size_t metric = 0; metric < means.size(); ++metric) {
    double total = 0;
    double count = 0;
    for (size_t i = 0; i < classes.size(); ++i) {
      if (classes[i].support == 0 && (predicted[i] == 0 || means[metric].name == kAveragePrecision)) continue;
      if (const double value = classes[i].scores[metric].value; !std::isnan(value)) total += value;
      ++count;
    }
    means[metric].value = ratio(total, count);
  }
  return means;
}

}  // namespace

Meter::Meter(const Measurement& measurement)
    : measurement_(measurement),
      classes_(measurement.task.kind == Task::Kind::regression ? 0 : measurement.sample[0]),
      hits_(classes_),
      predicted_(classes_),
      support_(classes_),
      totals_(kTotals) {
  if (measurement.has_average_precision) ranking_.emplace(classes_);
}

void Meter::add(std::span<const float> scores, std::span<const float> labels) {
  const Task::Kind kind = measurement_.task.kind;
  if (kind == Task::Kind::regression) return add_values(scores, labels);
  const size_t width = measurement_.sample.elements();
  const size_t label_width = kind == Task::Kind::tags ? width : width / classes_;
  for (; !scores.empty(); scores = scores.subspan(width), labels = labels.subspan(label_width)) {
    if (kind == Task::Kind::tags) {
      add_tags(scores.first(width), labels.first(width));
    } else if (measurement_.is_per_pixel()) {
      add_pixels(scores.first(width), labels.first(label_width));
    } else {
      add_class(scores.first(width), labels.front());
    }
  }
}

/// The loader has refused a class that the net lacks, unless the net computes its labels; those are left out.
bool Meter::ignores(float label) const {
  const Task& task = measurement_.task;
  if (task.ignore_label && label == static_cast<float>(*task.ignore_label)) return true;
  return task.kind != Task::Kind::tags && !(label >= 0 && label < static_cast<float>(classes_));
}

void Meter::tally(int64_t predicted, int64_t label) {
  ++predicted_[predicted];
  ++support_[label];
  ++totals_[kCount];
  if (predicted != label) return;
  ++hits_[label];
  ++totals_[kFirstHits];
}

void Meter::add_class(std::span<const float> scores, float label) {
  if (ignores(label)) return;
  const auto truth = static_cast<int64_t>(label);
  likeliest_.clear();
  append_likeliest(scores, classes_, likeliest_);
  tally(likeliest_.front(), truth);

  int64_t ahead = 0;
  for (int64_t index = 0; index < classes_; ++index) ahead += precedes(scores, index, truth) ? 1 : 0;
  if (ahead < measurement_.top_k) ++totals_[kTopHits];

  if (!ranking_) return;
  const LogSoftmax log_softmax(scores, likeliest_.front());
  for (int64_t index = 0; index < classes_; ++index)
    ranking_->add(comparable(log_softmax(scores[index])), index == truth);
}

void Meter::add_pixels(std::span<const float> scores, std::span<const float> labels) {
  likeliest_.clear();
  append_likeliest(scores, classes_, likeliest_);
  for (size_t i = 0; i < labels.size(); ++i) {
    if (!ignores(labels[i])) tally(likeliest_[i], static_cast<int64_t>(labels[i]));
  }
}

/// A score above zero is a probability above one half.
void Meter::add_tags(std::span<const float> scores, std::span<const float> labels) {
  const size_t positions = scores.size() / classes_;
  for (size_t i = 0; i < scores.size(); ++i) {
    const bool counts = !ignores(labels[i]);
    const bool is_set = counts && labels[i] >= 0.5F;
    const bool is_predicted = counts && scores[i] > 0;
    if (is_set) ++support_[i / positions];
    if (is_predicted) ++predicted_[i / positions];
    if (is_set && is_predicted) ++hits_[i / positions];
    if (ranking_) ranking_->add(counts ? comparable(scores[i]) : std::numeric_limits<float>::quiet_NaN(), is_set);
  }
}

void Meter::add_values(std::span<const float> values, std::span<const float> labels) {
  for (size_t i = 0; i < values.size(); ++i) {
    const double error = double{values[i]} - labels[i];
    totals_[kAbsoluteError] += std::abs(error);
    totals_[kSquaredError] += error * error;
  }
  totals_[kCount] += static_cast<double>(values.size());
}

Metrics Meter::conclude(Collective& ranks) {
  for (std::vector<double>* counts : {&totals_, &hits_, &predicted_, &support_}) ranks.sum(*counts);
  const auto mean = [&](Total total) { return ratio(totals_[total], totals_[kCount]); };
  const Task& task = measurement_.task;
  if (task.kind == Task::Kind::regression) {
    return {.overall = {{"mae", mean(kAbsoluteError)}, {"rmse", std::sqrt(mean(kSquaredError))}}};
  }

  Metrics metrics;
  const bool per_pixel = measurement_.is_per_pixel();
  const std::vector<double> precisions = ranking_ ? ranking_->conclude(ranks) : std::vector<double>();
  const std::vector<std::string> names = class_names(task, classes_);
  for (int64_t i = 0; i < classes_; ++i) {
    Scores scores = {{"precision", ratio(hits_[i], predicted_[i])},
                     {"recall", ratio(hits_[i], support_[i])},
                     {per_pixel ? "dice" : "f1", ratio(2 * hits_[i], predicted_[i] + support_[i])}};
    if (per_pixel) scores.push_back({"iou", ratio(hits_[i], predicted_[i] + support_[i] - hits_[i])});
    if (ranking_) scores.push_back({kAveragePrecision, precisions[i]});
    metrics.classes.push_back({names[i], static_cast<int64_t>(support_[i]), std::move(scores)});
  }

  if (task.kind != Task::Kind::tags) metrics.overall.push_back({"top1", mean(kFirstHits)});
  if (measurement_.top_k > 1) metrics.overall.push_back({fmt::format("top{}", measurement_.top_k), mean(kTopHits)});
  for (Score& score : macro_means(metrics.classes, predicted_)) metrics.overall.push_back(std::move(score));
  return metrics;
}

}  // namespace convoy
