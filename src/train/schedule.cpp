#include "train/schedule.h"

#include <algorithm>
#include <cmath>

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
    case Schedule::Policy::multistep:
      return std::pow(gamma, std::ranges::count_if(schedule.steps, [&](int64_t step) { return iteration >= step; }));
    case Schedule::Policy::poly:
      return std::pow(1 - i / static_cast<double>(iterations), power);
    case Schedule::Policy::sigmoid:
      return 1 / (1 + std::exp(-gamma * (i - static_cast<double>(schedule.step_size))));
  }
  return 1;
}

}  // namespace

float rate_at(const Schedule& schedule, int64_t iteration, int64_t iterations) {
  if (iteration < schedule.warmup) {
    const double progress = static_cast<double>(iteration) / static_cast<double>(schedule.warmup);
    return static_cast<float>(std::lerp(double{schedule.warmup_start}, double{schedule.base}, progress));
  }
  return static_cast<float>(schedule.base * factor_at(schedule, iteration, iterations));
}

}  // namespace convoy
