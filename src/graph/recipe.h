#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "graph/ops/update.h"

namespace convoy {

/// The learning rate r as a function of the iteration i: Caffe's policies, and the cosine. Here base means peak().
struct Schedule {
  enum class Policy : uint8_t {
    fixed,      ///< base
    step,       ///< base · gamma^⌊i / step_size⌋
    exp,        ///< base · gamma^i
    inv,        ///< base · (1 + gamma · i)^-power
    multistep,  ///< base · gammaⁿ, or base · factors[n], once i has reached n of the `steps`
    poly,       ///< end + (base - end) · (1 - i / iterations)^power
    sigmoid,    ///< base / (1 + exp(-gamma · (i - step_size)))
    cosine,     ///< end + (base - end) · (1 + cos(π (i - warmup) / (iterations - warmup))) / 2
  };

  Policy policy = Policy::fixed;
  float base = 0.01F;
  float gamma = 0;
  float power = 0;
  int64_t step_size = 0;
  std::vector<int64_t> steps;
  /// While i < warmup, r goes in a straight line from `warmup_start` towards base, whatever the policy.
  int64_t warmup = 0;
  float warmup_start = 0;
  float end = 0;
  std::vector<float> factors;  ///< None, or one more than there are steps.

  /// What is stated in terms of the data. From it, fitted_to_data() works out `warmup`, `steps` and `batch_factor`.
  struct Relative {
    float warmup_epochs = 0;
    std::vector<float> step_epochs;
    int64_t base_batch = 0;  ///< Where not zero, the samples of an update that `base` is meant for.
  };
  Relative relative;
  double batch_factor = 1;

  double peak() const { return base * batch_factor; }
  bool follows_length() const { return policy == Policy::poly || policy == Policy::cosine; }
};

constexpr auto names_of(Schedule::Policy /*tag*/) {
  return std::to_array<std::string_view>({"fixed", "step", "exp", "inv", "multistep", "poly", "sigmoid", "cosine"});
}

/// The mathematics of training, apart from the net, the data and the length of the run.
struct Recipe {
  Optimizer optimizer;
  Schedule schedule;
  float weight_decay = 0;
  Regularizer regularizer = Regularizer::l2;
  float clip_norm = -1;      ///< Where not negative, the most that the norm of all accumulated gradients may be.
  int64_t accumulation = 1;  ///< The batches whose gradients are averaged for one update: Caffe's iter_size.
  Trust trust;

  // These change the net while it trains: see with_recipe().
  float label_smoothing = 0;
  bool sync_batch_norm = false;
  std::optional<float> statistics_keep;  ///< In place of each BatchNorm's own `keep`.
};

}  // namespace convoy
