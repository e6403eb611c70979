#pragma once

#include "graph/op.h"

// Normalizations within one sample: y = (x - mean) / √(variance + epsilon) · scale + shift, with the biased variance.
// Their second output holds the mean and the inverse deviation of each set of elements, for the gradient.

namespace convoy {

/// Over the axes from `axis` on, whose shape the scale and the shift have.
///
/// (x, scale or absent, shift or absent) → y, statistics [sets, 2]
struct LayerNorm {
  static constexpr std::string_view kName = "LayerNorm";
  int64_t axis = -1;
  float epsilon = 1e-5F;

  Shapes infer(const InputShapes& in) const;
  void differentiate(Backward& backward) const;
  void fields(auto&& visit) {
    visit("axis", axis);
    visit("epsilon", epsilon);
  }
};

/// Over each group of adjacent channels, with all their positions. With a group for each channel, this is instance
/// normalization.
///
/// (x [N, C, ...], scale [C] or absent, shift [C] or absent) → y, statistics [N · groups, 2]
struct GroupNorm {
  static constexpr std::string_view kName = "GroupNorm";
  int64_t groups = 1;
  float epsilon = 1e-5F;

  Shapes infer(const InputShapes& in) const;
  void differentiate(Backward& backward) const;
  void fields(auto&& visit) {
    visit("groups", groups);
    visit("epsilon", epsilon);
  }
};

/// (dy, x, statistics, scale or absent) → dx, dscale, dshift
struct LayerNormGradient {
  static constexpr std::string_view kName = "LayerNormGradient";
  LayerNorm forward;

  Shapes infer(const InputShapes& in) const;
};

/// (dy, x, statistics, scale or absent) → dx, dscale, dshift
struct GroupNormGradient {
  static constexpr std::string_view kName = "GroupNormGradient";
  GroupNorm forward;

  Shapes infer(const InputShapes& in) const { return {in[0], {in[0][1]}, {in[0][1]}}; }
};

}  // namespace convoy
