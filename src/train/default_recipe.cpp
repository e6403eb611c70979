#include "train/default_recipe.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace convoy {

float fine_tuning_rate(bool normalizes, const TensorMap& weights) {
  constexpr double kLeastRate = 1e-4;
  constexpr double kShareOfWeight = 0.01;
  std::vector<double> sizes;  // Each layer's root mean square.
  for (const auto& [name, tensor] : weights) {
    if (!normalizes || tensor.shape.rank() < 2) continue;
    const double squares = std::inner_product(tensor.values.begin(), tensor.values.end(), tensor.values.begin(), 0.0);
    sizes.push_back(std::sqrt(squares / static_cast<double>(tensor.values.size())));
  }
  std::ranges::sort(sizes);
  const double rate = sizes.empty() ? 0 : kShareOfWeight * sizes[sizes.size() / 2];
  return std::min(kFreshRate, static_cast<float>(std::max(1.0, std::round(rate / kLeastRate)) * kLeastRate));
}

Recipe default_recipe(float rate, int64_t iterations_in_epoch) {
  constexpr int64_t kLongestWarmup = 200;
  return {.optimizer = {.rule = Optimizer::Rule::adam, .momentum = 0.9F, .square_decay = 0.999F},
          .schedule = {.policy = Schedule::Policy::poly,
                       .base = rate,
                       .power = 1,
                       .warmup = std::min(kLongestWarmup, iterations_in_epoch / 2)}};
}

int64_t default_batch(const Shape& sample, bool scores_maps) {
  constexpr int64_t kMost = 32;
  const int64_t values = int64_t{1} << (scores_maps ? 21 : 23);
  return static_cast<int64_t>(std::bit_floor<uint64_t>(std::clamp<int64_t>(values / sample.elements(), 2, kMost)));
}

}  // namespace convoy
