#include "train/schedule.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/names.h"

namespace convoy {
namespace {

double factor_at(const Schedule& schedule, int64_t iteration, int64_t iterations) {
  const auto i = static_cast<double>(iteration);
  const double gamma = schedule.gamma;
  const double power = schedule.power;
  switch (schedule.policy) {
    case Schedule::Policy::fixed:
      break;
    case Schedule::Policy::step:
      return std::pow(gamma, iteration / schedule.step_size);
    case Schedule::Policy::exp:
      return std::pow(gamma, i);
    case Schedule::Policy::inv:
      return std::pow(1 + gamma * i, -power);
    case Schedule::Policy::multistep: {
      const auto reached = std::ranges::count_if(schedule.steps, [&](int64_t step) { return iteration >= step; });
      return schedule.factors.empty() ? std::pow(gamma, reached) : schedule.factors.at(reached);
    }
    case Schedule::Policy::poly:
      return std::pow(1 - i / static_cast<double>(iterations), power);
    case Schedule::Policy::sigmoid:
      return 1 / (1 + std::exp(-gamma * (i - static_cast<double>(schedule.step_size))));
    case Schedule::Policy::cosine: {
      const auto warmup = static_cast<double>(schedule.warmup);
      return (1 + std::cos(std::numbers::pi * (i - warmup) / (static_cast<double>(iterations) - warmup))) / 2;
    }
  }
  return 1;
}

std::string summarize(const Schedule& schedule) {
  std::string text = fmt::format("a rate of {:.4g}", schedule.peak());
  if (schedule.batch_factor != 1) {
    text += fmt::format(" ({:.4g} × {:.4g} for the batch)", schedule.base, schedule.batch_factor);
  }
  if (schedule.warmup > 0) {
    text += fmt::format(" after a warm-up of {} iteration{}", schedule.warmup, schedule.warmup == 1 ? "" : "s");
  }
  if (schedule.policy == Schedule::Policy::poly && schedule.power == 1) {
    return fmt::format("{}, falling linearly to {:.4g}", text, schedule.end);
  }
  text += ", lr_policy " + name_of(schedule.policy);
  return schedule.end == 0 ? text : fmt::format("{} to {:.4g}", text, schedule.end);
}

}  // namespace

Recipe fitted_to_data(Recipe recipe, int64_t rows, int64_t global_batch) {
  const double samples = static_cast<double>(global_batch) * static_cast<double>(recipe.accumulation);
  const double epochs_per_iteration = samples / static_cast<double>(rows);
  const auto iterations_in = [&](double epochs) {
    constexpr double kNever = 0x1p62;
    return static_cast<int64_t>(std::min(std::round(epochs / epochs_per_iteration), kNever));
  };
  Schedule& schedule = recipe.schedule;
  const Schedule::Relative& relative = schedule.relative;
  if (relative.warmup_epochs > 0) schedule.warmup = iterations_in(relative.warmup_epochs);
  if (!relative.step_epochs.empty()) {
    schedule.steps.resize(relative.step_epochs.size());
    std::ranges::transform(relative.step_epochs, schedule.steps.begin(), iterations_in);
  }
  if (relative.base_batch > 0) schedule.batch_factor = samples / static_cast<double>(relative.base_batch);
  recipe.optimizer.blend.epochs_per_iteration = epochs_per_iteration;
  return recipe;
}

float rate_at(const Schedule& schedule, int64_t iteration, int64_t iterations) {
  if (iteration < schedule.warmup) {
    const double progress = static_cast<double>(iteration) / static_cast<double>(schedule.warmup);
    return static_cast<float>(std::lerp(double{schedule.warmup_start}, schedule.peak(), progress));
  }
  return static_cast<float>(schedule.end +
                            (schedule.peak() - schedule.end) * factor_at(schedule, iteration, iterations));
}

std::string summarize(const Recipe& recipe) {
  std::string text = name_of(recipe.optimizer.rule);
  if (recipe.trust.policy != Trust::Policy::none && recipe.optimizer.rule != Optimizer::Rule::lars) {
    text += " with layer-wise rates";
  }
  text += fmt::format(" at {}; weight decay {:.4g}", summarize(recipe.schedule), recipe.weight_decay);
  if (recipe.label_smoothing != 0) text += fmt::format("; label smoothing {:.4g}", recipe.label_smoothing);
  if (recipe.sync_batch_norm) text += "; synchronized BatchNorm";
  return text;
}

}  // namespace convoy
