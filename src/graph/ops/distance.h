#pragma once

#include <array>
#include <cstdint>

#include "graph/op.h"

namespace convoy {

/// loss = factor · Σ distance(a - b) / count, where the count is the batch or, `per_element`, all elements.
/// Caffe's EuclideanLoss is `squared` with factor ½.
///
/// (a, b with the same batch and as many elements) → loss, count
struct DistanceLoss {
  static constexpr std::string_view kName = "DistanceLoss";
  enum class Distance : uint8_t { squared, absolute };

  Distance distance = Distance::squared;
  float factor = 1;
  bool per_element = false;

  int64_t count(const Shape& a) const { return per_element ? a.elements() : a[0]; }

  Shapes infer(const InputShapes& in) const;
  void differentiate(Backward& backward) const;
  void fields(auto&& visit) {
    visit("distance", distance);
    visit("factor", factor);
    visit("per_element", per_element);
  }
};

constexpr auto names_of(DistanceLoss::Distance /*tag*/) {
  return std::to_array<std::string_view>({"squared", "absolute"});
}

/// (dloss, a, b) → da. The loss is symmetric, so (dloss, b, a) gives db.
struct DistanceLossGradient {
  static constexpr std::string_view kName = "DistanceLossGradient";
  DistanceLoss forward;

  Shapes infer(const InputShapes& in) const { return {in[1]}; }
};

}  // namespace convoy
