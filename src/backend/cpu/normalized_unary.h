#pragma once

#include "backend/cpu/layout.h"
#include "graph/ops/unary.h"

namespace convoy::cpu {

/// A Unary of x · scale + shift, by channel: a BatchNorm and its SiLU, say, with nothing stored between them.
///
/// (x, scale, shift) → y
struct NormalizedUnary {
  static constexpr std::string_view kName = "NormalizedUnary";
  Unary unary;

  Shapes infer(const InputShapes& in) const { return {in[0]}; }
};

/// The gradient g of the normalized values. (dy, x, scale, shift, mean or absent) → g, GradientSums(g, x, mean)
struct NormalizedUnaryGradient {
  static constexpr std::string_view kName = "NormalizedUnaryGradient";
  Unary unary;

  Shapes infer(const InputShapes& in) const { return {in[0], {2, channels_of(in[0])}}; }
};

}  // namespace convoy::cpu
