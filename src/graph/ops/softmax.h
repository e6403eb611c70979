#pragma once

#include "graph/op.h"

namespace convoy {

/// y = exp(x) / Σ exp(x), along an axis. (x) → y
struct Softmax {
  static constexpr std::string_view kName = "Softmax";
  int64_t axis = 1;

  Shapes infer(const InputShapes& in) const;
  void differentiate(Backward& backward) const;
  void fields(auto&& visit) { visit("axis", axis); }
};

/// dx = y · (dy - Σ dy · y). (dy, y) → dx
struct SoftmaxGradient {
  static constexpr std::string_view kName = "SoftmaxGradient";
  int64_t axis = 1;

  Shapes infer(const InputShapes& in) const { return {in[0]}; }
};

}  // namespace convoy
