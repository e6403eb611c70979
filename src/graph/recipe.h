#pragma once

#include <cstdint>
#include <vector>

#include "graph/ops/update.h"

namespace convoy {

/// The learning rate r as a function of the iteration i: Caffe's policies.
struct Schedule {
  enum class Policy : uint8_t {
    fixed,      ///< base
    step,       ///< base · gamma^⌊i / step_size⌋
    exp,        ///< base · gamma^i
    inv,        ///< base · (1 + gamma · i)^-power
    multistep,  ///< base · gamma^(the number of `steps` that i has reached)
    poly,       ///< base · (1 - i / iterations)^power
    sigmoid,    ///< base / (1 + exp(-gamma · (i - step_size)))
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
};

constexpr auto names_of(Schedule::Policy /*tag*/) {
  return std::to_array<std::string_view>({"fixed", "step", "exp", "inv", "multistep", "poly", "sigmoid"});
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
};

}  // namespace convoy
