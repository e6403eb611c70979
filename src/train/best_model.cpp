#include "train/best_model.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "core/words.h"
#include "run/run_directory.h"
#include "storage/files.h"

namespace convoy {
namespace {

namespace fs = std::filesystem;

constexpr const char* kCriterionKey = "best.by";
constexpr const char* kIterationKey = "best.iteration";

std::string score_key(const std::string& name) { return "best.score." + name; }

template <typename Number>
std::optional<Number> number_at(const Metadata& metadata, const std::string& key) {
  const auto found = metadata.find(key);
  return found != metadata.end() ? as_number<Number>(found->second) : std::nullopt;
}

}  // namespace

std::optional<Criterion> choose_criterion(const std::string& asked,
                                          std::span<const std::unique_ptr<Evaluator>> evaluators) {
  if (evaluators.empty() && asked.empty()) return std::nullopt;
  if (evaluators.empty()) throw InputError("--best needs tests to choose among; give their data with --val");
  const std::vector<Criterion> criteria = evaluators.front()->criteria();
  const std::optional<Measurement>& measurement = evaluators.front()->measurement();
  if (asked.empty() && !measurement) return criteria.front();

  const auto found = std::ranges::find(criteria, asked.empty() ? measurement->headline() : asked, &Criterion::name);
  if (found != criteria.end()) return *found;
  throw InputError("--best is one of {} for this net, not {:?}",
                   fmt::join(criteria | std::views::transform(&Criterion::name), ", "), asked);
}

BestModel::BestModel(const fs::path& run, Criterion criterion, const Notify& notify)
    : path_(run / kBestModelFileName), criterion_(std::move(criterion)) {
  if (!is_there(path_)) return;
  try {
    read(notify);
  } catch (const DamagedFile& error) {
    fs::path aside;
    for (int number = 1; aside.empty() || is_there(aside); ++number)
      aside = fmt::format("{}.{}", path_.string(), number);
    move_file(path_, aside);
    notify(fmt::format("{}; it is now {}, and the best model is chosen from here on", error.what(), aside.string()));
  }
}

void BestModel::read(const Notify& notify) {
  const SafetensorsFile file(path_);
  const Metadata& metadata = file.metadata();
  const auto iteration = number_at<int64_t>(metadata, kIterationKey);
  const auto value = number_at<double>(metadata, score_key(criterion_.name));
  if (!iteration || !value || !std::isfinite(*value) || !metadata.contains(kCriterionKey)) {
    throw DamagedFile("{}: has no score by {}", path_.string(), criterion_.name);
  }
  file.verify();
  record_ = {path_, criterion_.name, *value, *iteration};
  if (const std::string& earlier = metadata.at(kCriterionKey); earlier != criterion_.name) {
    notify(fmt::format("{} was the best by {}; a later model replaces it if that is better by {}", path_.string(),
                       earlier, criterion_.name));
  }
}

std::optional<Metadata> BestModel::consider(int64_t iteration, const Evaluation& test) {
  Metadata metadata = {{kCriterionKey, criterion_.name}, {kIterationKey, std::to_string(iteration)}};
  for (const Scores* scores : {&test.outputs, &test.metrics.overall}) {
    for (const Score& score : *scores) metadata.emplace(score_key(score.name), fmt::to_string(score.value));
  }
  const std::optional<double> value = number_at<double>(metadata, score_key(criterion_.name));
  const auto is_finite = [](const Score& score) { return std::isfinite(score.value); };
  if (!value || !std::isfinite(*value) || !std::ranges::all_of(test.outputs, is_finite)) return std::nullopt;
  if (record_ && (criterion_.higher_is_better ? *value <= record_->value : *value >= record_->value))
    return std::nullopt;
  record_ = {path_, criterion_.name, *value, iteration};
  return metadata;
}

}  // namespace convoy
