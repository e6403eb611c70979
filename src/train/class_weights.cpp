#include "train/class_weights.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "core/words.h"

namespace convoy {
namespace {

/// As scikit-learn has it: all classes that come weigh the same in sum, and the mean weight of a label is 1.
std::vector<float> balance_classes(const LabelSurvey& survey, const Labels::Choice& choice) {
  std::vector<double> counts(choice.count);
  for (const auto& [label, count] : survey.counts) {
    const int64_t index = choice.is_map && choice.count == 2 && label == Labels::kWhite ? 1 : label;
    if (label != choice.task.ignore_label && index >= 0 && index < choice.count)
      counts[index] += static_cast<double>(count);
  }
  double total = 0;
  for (const double count : counts) total += count;
  const auto present = static_cast<double>(std::ranges::count_if(counts, [](double count) { return count > 0; }));
  std::vector<float> weights(choice.count);
  std::ranges::transform(counts, weights.begin(),
                         [&](double count) { return static_cast<float>(count > 0 ? total / (present * count) : 1); });
  return weights;
}

/// A tag's positives weigh as much in sum as its negatives.
std::vector<float> balance_tags(const LabelSurvey& survey, int64_t tags) {
  // A map may lack the axis of its single tag, and have 255 for 1.
  std::vector<double> shares(tags);
  const size_t parts = survey.means.size() / tags;
  for (size_t i = 0; i < parts * tags; ++i) {
    shares[i / parts] += survey.means[i] / static_cast<double>(parts) / std::max(1.0F, survey.most);
  }
  std::vector<float> weights(tags);
  std::ranges::transform(shares, weights.begin(), [](double share) {
    return static_cast<float>(share > 0 && share < 1 ? (1 - share) / share : 1);
  });
  return weights;
}

int64_t class_named(std::string_view name, const Labels::Choice& choice) {
  const std::vector<std::string>& names = choice.task.classes;
  if (const auto found = std::ranges::find(names, name); found != names.end()) return found - names.begin();
  const std::optional<int64_t> number = as_number<int64_t>(name);
  if (!number || *number < 0 || *number >= choice.count) throw InputError("there is no class {:?}", name);
  return *number;
}

std::vector<float> listed_weights(std::string_view text, const Labels::Choice& choice) {
  const bool by_name = text.find('=') != std::string_view::npos;
  std::vector<float> weights(by_name ? choice.count : 0, 1);
  for (const auto part : std::views::split(text, ',')) {
    const std::string_view item(part.begin(), part.end());
    const size_t equals = item.rfind('=');
    const std::optional<float> weight = as_number<float>(trimmed(item.substr(equals + 1)));
    if (!weight || !std::isfinite(*weight) || *weight < 0 || by_name != (equals != std::string_view::npos)) {
      throw InputError("give \"balanced\", a number for each class, or CLASS=WEIGHT,...; not {:?}", item);
    }
    (by_name ? weights[class_named(trimmed(item.substr(0, equals)), choice)] : weights.emplace_back()) = *weight;
  }
  if (std::ssize(weights) != choice.count)
    throw InputError("there are {} for {} classes", weights.size(), choice.count);
  if (std::ranges::max(weights) == 0) throw InputError("they are all zero");
  return weights;
}

}  // namespace

std::vector<float> class_weights(const std::string& text, const Labels::Choice& choice, Labels& labels) {
  if (choice.task.kind == Task::Kind::regression) throw InputError("a regression has no classes");
  if (text != "balanced") return listed_weights(text, choice);
  return choice.task.kind == Task::Kind::tags ? balance_tags(labels.survey(), choice.count)
                                              : balance_classes(labels.survey(), choice);
}

}  // namespace convoy
