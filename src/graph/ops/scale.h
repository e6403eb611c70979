#pragma once

#include "graph/op.h"

namespace convoy {

/// y = x · factor + shift. Those two have the shape of a run of x's axes that begins at `axis` (of no axes, for a
/// scalar), and repeat along the others.
///
/// (x, factor or absent, shift or absent) → y
struct Scale {
  static constexpr std::string_view kName = "Scale";
  int64_t axis = 1;

  Shapes infer(const InputShapes& in) const;
  void differentiate(Backward& backward) const;
  void fields(auto&& visit) { visit("axis", axis); }
};

/// (dy, x or absent) → dfactor, dshift: the sums of dy · x and of dy over the axes along which those repeat.
struct ScaleParameterGradient {
  static constexpr std::string_view kName = "ScaleParameterGradient";
  int64_t axis = 1;
  Shape parameter;

  Shapes infer(const InputShapes& /*in*/) const { return {parameter, parameter}; }
};

}  // namespace convoy
