#pragma once

#include <vector>

#include "graph/ops/convolution.h"

namespace convoy {

/// The transposed convolution: the input gradient of the Convolution that would take y to x, plus a bias. Along each
/// axis, y has (x - 1) · stride + span - padding + output_padding elements.
///
/// (x [N, I, spatial...], w [I, O / groups, kernel...], bias [O] or absent) → y
struct Deconvolution {
  static constexpr std::string_view kName = "Deconvolution";
  Window window;
  int64_t groups = 1;
  std::vector<int64_t> output_padding;  ///< For each spatial axis, and less than its stride; or empty for zeros.

  Convolution adjoint() const { return {window, groups}; }
  /// The shape of w. Throws an InputError if `groups` does not divide the channels.
  Shape weight_shape(const Shape& x, int64_t outputs) const;

  Shapes infer(const InputShapes& in) const;
  void differentiate(Backward& backward) const;
  double flops(const InputShapes& in) const;
  void fields(auto&& visit) {
    visit("window", window);
    visit("groups", groups);
    visit("output_padding", output_padding);
  }
};

}  // namespace convoy
