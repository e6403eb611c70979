#pragma once

#include "graph/op.h"

namespace convoy {

/// y = x · wᵀ + bias, where the axes of x from `axis` on are flattened into I inputs.
///
/// (x, w [O, I] or, if `transposed`, [I, O], bias [O] or absent) → y [the axes of x before `axis`, O]
struct InnerProduct {
  static constexpr std::string_view kName = "InnerProduct";
  int64_t axis = 1;
  bool transposed = false;

  Shape weight_shape(const Shape& x, int64_t outputs) const;

  Shapes infer(const InputShapes& in) const;
  void differentiate(Backward& backward) const;
  double flops(const InputShapes& in) const;
  void fields(auto&& visit) {
    visit("axis", axis);
    visit("transposed", transposed);
  }
};

/// (dy, w) → dx
struct InnerProductInputGradient {
  static constexpr std::string_view kName = "InnerProductInputGradient";
  InnerProduct forward;
  Shape input;

  Shapes infer(const InputShapes& /*in*/) const { return {input}; }
  double flops(const InputShapes& in) const;
};

/// (dy, x) → dw, dbias
struct InnerProductWeightGradient {
  static constexpr std::string_view kName = "InnerProductWeightGradient";
  InnerProduct forward;

  Shapes infer(const InputShapes& in) const;
  double flops(const InputShapes& in) const;
};

}  // namespace convoy
