#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "graph/ops/update.h"

// The numbers in an Optimizer's formulas that follow from the iteration, and so are the host's to work out.

namespace convoy {

struct AdamFactors {
  double correction;  ///< √(1 - sᵗ) / (1 - mᵗ)
  double epsilon;
};

inline AdamFactors adam_factors(const Optimizer& optimizer, int64_t iteration) {
  const auto t = static_cast<double>(iteration + 1);
  const double root = std::sqrt(1 - std::pow(optimizer.square_decay, t));
  return {.correction = root / (1 - std::pow(optimizer.momentum, t)),
          .epsilon = optimizer.rule == Optimizer::Rule::adamw ? optimizer.epsilon * root : optimizer.epsilon};
}

inline double share_of_sgd(const Optimizer::Blend& blend, int64_t iteration) {
  const double epoch = static_cast<double>(iteration) * blend.epochs_per_iteration;
  const double x = (epoch - blend.centre) / blend.period;
  return x < 0 ? std::exp(2 * x) / 2 : std::min(0.5 + x, 1.0);
}

}  // namespace convoy
