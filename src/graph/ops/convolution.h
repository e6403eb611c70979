#pragma once

#include "graph/op.h"
#include "graph/ops/window.h"

namespace convoy {

/// y[n, o, p] = bias[o] + Σ over i and k of w[o, i, k] · x[n, (o's group's first channel) + i, window(p, k)]
///
/// (x [N, I, spatial...], w [O, I / groups, kernel...], bias [O] or absent) → y
struct Convolution {
  static constexpr std::string_view kName = "Convolution";
  Window window;
  int64_t groups = 1;

  /// The shape of w. Throws an InputError if `groups` does not divide the channels.
  Shape weight_shape(const Shape& x, int64_t outputs) const;

  Shapes infer(const InputShapes& in) const;
  void differentiate(Backward& backward) const;
  double flops(const InputShapes& in) const;
  void fields(auto&& visit) {
    visit("window", window);
    visit("groups", groups);
  }
};

/// (dy, w) → dx
struct ConvolutionInputGradient {
  static constexpr std::string_view kName = "ConvolutionInputGradient";
  Convolution forward;
  Shape input;

  Shapes infer(const InputShapes& /*in*/) const { return {input}; }
  double flops(const InputShapes& in) const;
};

/// (dy, x) → dw, dbias
struct ConvolutionWeightGradient {
  static constexpr std::string_view kName = "ConvolutionWeightGradient";
  Convolution forward;

  Shapes infer(const InputShapes& in) const;
  double flops(const InputShapes& in) const;
};

}  // namespace convoy
