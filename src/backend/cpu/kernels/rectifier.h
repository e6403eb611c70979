#pragma once

#include <limits>
#include <optional>

#include "graph/ops/activation.h"

namespace convoy::cpu {

/// The activations that kernels apply in passing: min(high, x where x > 0, else slope · x). NaN stays NaN.
struct Rectifier {
  float slope = 0;
  float high = std::numeric_limits<float>::infinity();

  static std::optional<Rectifier> from(const Activation& activation) {
    if (activation.kind == Activation::Kind::relu) return Rectifier{.slope = activation.slope};
    if (activation.kind == Activation::Kind::clip && activation.low == 0) return Rectifier{.high = activation.high};
    return std::nullopt;
  }
  bool operator==(const Rectifier&) const = default;
};

}  // namespace convoy::cpu
