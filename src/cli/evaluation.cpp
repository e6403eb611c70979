#include "cli/evaluation.h"

#include <algorithm>
#include <cmath>

#include "cli/console.h"

namespace convoy::cli {

Json::Members evaluation_members(const Evaluation& evaluation) {
  std::vector<Json> classes;
  for (const ClassMetrics& one : evaluation.metrics.classes) {
    Json::Members members = {{"class", classes.size()}, {"name", one.name}, {"support", one.support}};
    for (const Score& score : one.scores) members.emplace_back(score.name, score.value);
    classes.push_back(Json::object(members));
  }
  return {{"test", evaluation.outputs}, {"metrics", evaluation.metrics.overall}, {"per_class", Json::array(classes)}};
}

std::string format_evaluation(const Evaluation& evaluation) {
  Scores metrics = evaluation.metrics.overall;
  const auto is_repeated = [&](const Score& metric) {
    return std::ranges::any_of(evaluation.outputs, [&](const Score& output) {
      return output.name == metric.name || (metric.name == "top1" && output.name == "accuracy");
    });
  };
  std::erase_if(metrics, is_repeated);
  return format_scores(evaluation.outputs) + (metrics.empty() ? "" : "; " + format_scores(metrics));
}

std::string format_classes(const Metrics& metrics) {
  constexpr size_t kMostShown = 24;
  constexpr size_t kNarrowest = 7;
  std::vector<ClassMetrics> shown = metrics.classes;
  std::erase_if(shown, [](const ClassMetrics& one) { return one.support == 0; });
  if (shown.empty()) return {};

  std::string text;
  if (shown.size() > kMostShown) {
    text = fmt::format("the {} of {} classes with the lowest recall; --json has all\n", kMostShown, shown.size());
    std::ranges::stable_sort(shown, {}, [](const ClassMetrics& one) {
      return std::ranges::find(one.scores, "recall", &Score::name)->value;
    });
    shown.resize(kMostShown);
  }
  for (const Score& score : shown.front().scores) text += fmt::format("{:>{}}  ", score.name, kNarrowest);
  text += "  support  class\n";
  for (const ClassMetrics& one : shown) {
    for (const Score& score : one.scores) {
      text += fmt::format("{:>{}}  ", std::isnan(score.value) ? "-" : fmt::format("{:.4f}", score.value),
                          std::max(kNarrowest, score.name.size()));
    }
    text += fmt::format("{:9}  {}\n", one.support, one.name);
  }
  return text;
}

}  // namespace convoy::cli
