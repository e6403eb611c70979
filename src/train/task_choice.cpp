#include "train/task_choice.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <ranges>

#include "core/names.h"

namespace convoy {
namespace {

using Kind = Task::Kind;

bool are_within(const LabelSurvey& survey, int64_t low, int64_t high) {
  const auto count = [&](int64_t label) { return survey.counts.contains(label) ? survey.counts.at(label) : 0; };
  return count(low) + count(high) == survey.values;
}

/// How often each label comes that could be a class.
std::map<int64_t, int64_t> class_counts(const LabelSurvey& survey, std::optional<int64_t> ignored) {
  std::map<int64_t, int64_t> counts = survey.counts;
  std::erase_if(counts, [&](const auto& item) { return item.first < 0 || item.first == ignored; });
  return counts;
}

int64_t total_from(const std::map<int64_t, int64_t>& counts, int64_t first) {
  return std::accumulate(counts.lower_bound(first), counts.end(), int64_t{0},
                         [](int64_t sum, const auto& item) { return sum + item.second; });
}

std::string describe(const Labels::Choice& choice) {
  const std::string_view where = choice.is_map ? "pixel or voxel" : "sample";
  switch (choice.task.kind) {
    case Kind::tags:
      return fmt::format("{} tag(s) for each {}, by sigmoid cross-entropy", choice.count, where);
    case Kind::regression:
      return fmt::format("{} value(s) for each {}, by mean squared error", choice.count, where);
    default:
      return fmt::format("one of {} classes for each {}, by softmax cross-entropy", choice.count, where);
  }
}

}  // namespace

const LabelSurvey& Labels::survey() {
  if (!survey_) survey_ = survey_labels(source_, column_);
  return *survey_;
}

int64_t Labels::labels_per_position() const {
  const Shape& shape = stored().shape;
  return shape.elements(0, are_maps() ? std::max(0, shape.rank() - (scores_.rank() - 1)) : shape.rank());
}

Task::Kind Labels::infer_kind(std::optional<int64_t> ignored) {
  const Kind one_of_many = are_maps() ? Kind::segmentation : Kind::classes;
  if (stored().holds_tags) return Kind::tags;
  if (!stored().classes.empty()) return one_of_many;
  if (own_ && own_->kind == Kind::regression) return Kind::regression;
  if (own_ && own_->kind == Kind::tags && labels_per_position() == own_count()) return Kind::tags;

  const LabelSurvey& seen = survey();
  const bool are_binary = are_within(seen, 0, 1) || (are_maps() && are_within(seen, 0, kWhite));
  if (labels_per_position() > 1) return are_binary ? Kind::tags : Kind::regression;
  if (own_count() == 1 && are_binary) return Kind::tags;
  const NumberType::Kind type = stored().type.kind;
  const bool are_integers =
      stored().holds_images || type == NumberType::Kind::signed_integer || type == NumberType::Kind::unsigned_integer;
  if (own_count() == 1 && !(are_maps() && are_integers)) return Kind::regression;

  // A few labels that are no classes are mistakes, which training will name. Maps of measurements may be mostly zero.
  int64_t likely = total_from(seen.counts, 0);
  if (ignored && *ignored < 0 && seen.counts.contains(*ignored)) likely += seen.counts.at(*ignored);
  const bool are_classes = are_maps() ? likely == seen.values : 10 * likely >= 9 * seen.values;
  return are_integers || are_classes ? one_of_many : Kind::regression;
}

std::optional<int64_t> Labels::infer_ignored(Task::Kind kind) {
  if (own_ && own_->kind == kind && own_->ignore_label) return own_->ignore_label;
  if (kind != Kind::segmentation || std::ssize(stored().classes) > kWhite) return std::nullopt;
  const LabelSurvey& seen = survey();
  if (are_within(seen, 0, kWhite) || seen.most > kWhite || seen.counts.contains(kWhite - 1)) return std::nullopt;
  return stored().holds_images || seen.counts.contains(kWhite) ? std::optional(kWhite) : std::nullopt;
}

/// The head stays as it is unless the labels clearly have another number of classes. So a mistake among them is
/// named, and does not become a class.
int64_t Labels::count_classes(const Task& task, const Notify& notify) {
  if (!stored().classes.empty()) {
    if (stored().classes.size() > 1) return std::ssize(stored().classes);
    throw InputError("the data have only the class {:?}, so there is nothing to tell apart", stored().classes[0]);
  }
  const LabelSurvey& seen = survey();
  if (are_maps() && !task.ignore_label && are_within(seen, 0, kWhite)) return 2;
  const std::map<int64_t, int64_t> counts = class_counts(seen, task.ignore_label);
  const int64_t own = own_count();
  const int64_t count = counts.empty() ? 0 : counts.rbegin()->first + 1;
  if (count == own) return own;

  const bool are_sparse = count < 2 || 2 * std::ssize(counts) < count;
  const bool look_one_based = count == own + 1 && !counts.contains(0);
  // Under a fifth of what even classes would give. In maps, rare classes are the rule.
  const bool are_strays = count > own && !are_maps() &&
                          5 * static_cast<double>(total_from(counts, own)) * static_cast<double>(count) <
                              static_cast<double>(total_from(counts, 0)) * static_cast<double>(count - own);
  const bool keeps = are_sparse || look_one_based || are_strays;
  notify(fmt::format("the labels of {} of {} samples go from {} to {}, {}; --classes gives another number", seen.rows,
                     source_.rows(), seen.least, seen.most,
                     keeps ? fmt::format("and the net keeps its {} classes", own)
                           : fmt::format("which are taken for {} classes", count)));
  return keeps ? own : count;
}

void Labels::expect_fit(const Task& task) {
  const std::string labels = stored().holds_images ? "are images" : fmt::format("have shape {}", stored().shape);
  const auto require = [&](bool holds, std::string_view what) {
    if (holds) return;
    throw InputError("{}: the labels {}, and the net's scores for a sample have shape {}; {}",
                     source_.locate(0, column_), labels, scores_, what);
  };
  if (are_maps()) {
    require(stored().holds_images || stored().shape.rank() >= scores_.rank() - 1,
            "this net needs a label for each pixel or voxel");
    require(task.kind != Kind::classes, "for a class for each pixel or voxel, give --task segmentation");
  } else {
    require(!stored().holds_images && task.kind != Kind::segmentation, "this net cannot label each pixel or voxel");
  }
  if (task.kind == Kind::classes || task.kind == Kind::segmentation) {
    require(labels_per_position() == 1, "a class is one number, so these may be tags or a regression");
  }
  if (task.kind == Kind::regression && task.ignore_label) throw InputError("a regression cannot ignore a label");
  if (task.kind == Kind::tags && !stored().holds_tags && !task.ignore_label && !are_within(survey(), 0, kWhite) &&
      (survey().least < 0 || survey().most > 1)) {
    throw InputError("tags are from 0 to 1, but the labels go from {} to {}", survey().least, survey().most);
  }
}

Labels::Choice Labels::choose(const Request& request, bool may_resize, const Notify& notify) {
  Task task;
  task.kind = request.task ? *request.task : infer_kind(request.ignore_label);
  task.ignore_label = request.ignore_label ? request.ignore_label : infer_ignored(task.kind);
  expect_fit(task);

  const bool has_classes = task.kind == Kind::classes || task.kind == Kind::segmentation;
  if (request.classes && !has_classes) throw InputError("--classes has no meaning for {}", name_of(task.kind));
  int64_t count = has_classes ? own_count() : labels_per_position();
  if (may_resize && has_classes) count = request.classes ? *request.classes : count_classes(task, notify);
  if (!may_resize && count != own_count()) {
    throw InputError("the net gives {} score(s), but there are {} labels for each", own_count(), count);
  }
  if (has_classes || stored().holds_tags) task.classes = stored().classes;

  const Choice choice = {.task = task, .count = count, .is_map = are_maps()};
  // The net's own loss may be another.
  if (!own_ || own_->kind != task.kind || count != own_count()) {
    notify(fmt::format("the task is {}{}: {}{}", name_of(task.kind), request.task ? "" : " (--task chooses another)",
                       describe(choice),
                       task.ignore_label ? fmt::format("; the label {} is ignored", *task.ignore_label) : ""));
  }
  return choice;
}

}  // namespace convoy
