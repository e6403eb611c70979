#pragma once

#include "graph/op.h"

namespace convoy {

/// y[outer, k, inner] = x[outer, indices[k], inner]. An index that is not a whole number within the axis ends the run.
///
/// (x, indices) → y, in which the axes of `indices` stand in place of `axis`
struct Gather {
  static constexpr std::string_view kName = "Gather";
  int64_t axis = 0;

  Shapes infer(const InputShapes& in) const;
  void differentiate(Backward& backward) const;
  void fields(auto&& visit) { visit("axis", axis); }
};

/// (dy, indices) → dx
struct GatherGradient {
  static constexpr std::string_view kName = "GatherGradient";
  Gather forward;
  Shape input;

  Shapes infer(const InputShapes& /*in*/) const { return {input}; }
};

}  // namespace convoy
