#pragma once

#include <cstdint>

#include "graph/op.h"

namespace convoy {

/// Local response normalization: y = x · (bias + alpha · the mean of x² nearby)^-beta. "Nearby" is `size` channels
/// centred on x or, `within_channel`, a cube of that side; what lies outside the tensor counts as zero.
///
/// (x [batch, channels, spatial...]) → y
struct Lrn {
  static constexpr std::string_view kName = "Lrn";
  int64_t size = 5;
  float alpha = 1;
  float beta = 0.75F;
  float bias = 1;
  bool within_channel = false;

  Shapes infer(const InputShapes& in) const;
  void differentiate(Backward& backward) const;
  void fields(auto&& visit) {
    visit("size", size);
    visit("alpha", alpha);
    visit("beta", beta);
    visit("bias", bias);
    visit("within_channel", within_channel);
  }
};

/// (dy, x) → dx
struct LrnGradient {
  static constexpr std::string_view kName = "LrnGradient";
  Lrn forward;

  Shapes infer(const InputShapes& in) const { return {in[0]}; }
};

}  // namespace convoy
