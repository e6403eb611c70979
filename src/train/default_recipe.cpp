#include "train/default_recipe.h"

#include <algorithm>
#include <bit>

#include "graph/ops/batch_norm.h"

namespace convoy {

Recipe default_recipe(const Graph& net, bool fine_tunes, int64_t iterations_in_epoch) {
  constexpr int64_t kLongestWarmup = 200;
  // Without the batch's statistics, nothing corrects what a large step does to the layers after it.
  const bool normalizes = std::ranges::any_of(net.nodes(), [](const Node& node) {
    const auto* norm = node.op.as<BatchNorm>();
    return norm != nullptr && norm->training;
  });
  const float fine_rate = normalizes ? 3e-4F : 1e-4F;
  return {.optimizer = {.rule = Optimizer::Rule::adam, .momentum = 0.9F, .square_decay = 0.999F},
          .schedule = {.policy = Schedule::Policy::poly,
                       .base = fine_tunes ? fine_rate : 1e-3F,
                       .power = 1,
                       .warmup = std::min(kLongestWarmup, iterations_in_epoch / 2)}};
}

int64_t default_batch(const Shape& sample, bool scores_maps) {
  constexpr int64_t kMost = 32;
  const int64_t values = int64_t{1} << (scores_maps ? 21 : 23);
  return static_cast<int64_t>(std::bit_floor<uint64_t>(std::clamp<int64_t>(values / sample.elements(), 2, kMost)));
}

}  // namespace convoy
