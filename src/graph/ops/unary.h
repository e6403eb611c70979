#pragma once

#include <array>
#include <cstdint>

#include "graph/op.h"

namespace convoy {

/// y = f(u) for each element, where u = scale · x + shift. Unlike an Activation, its gradient needs x. (x) → y
struct Unary {
  static constexpr std::string_view kName = "Unary";
  enum class Kind : uint8_t {
    identity,
    abs,
    exp,
    log,
    power,  ///< u to the power of alpha
    erf,
    step,          ///< 1 where u > 0, else 0; no gradient flows back
    elu,           ///< u where u > 0, else alpha · (exp(u) - 1)
    softplus,      ///< log(1 + exp(u))
    gelu,          ///< u · (1 + erf(u / √2)) / 2
    gelu_tanh,     ///< u · (1 + tanh(√(2 / π) · (u + 0.044715 u³))) / 2
    silu,          ///< u · sigmoid(u)
    hard_sigmoid,  ///< u, held within [0, 1]
    hard_swish,    ///< u · (u / 6 + ½, held within [0, 1])
  };

  Kind kind = Kind::identity;
  float scale = 1;
  float shift = 0;
  float alpha = 1;

  Shapes infer(const InputShapes& in) const;
  void differentiate(Backward& backward) const;
  void fields(auto&& visit) {
    visit("kind", kind);
    visit("scale", scale);
    visit("shift", shift);
    visit("alpha", alpha);
  }
};

constexpr auto names_of(Unary::Kind /*tag*/) {
  return std::to_array<std::string_view>({"identity", "abs", "exp", "log", "power", "erf", "step", "elu", "softplus",
                                          "gelu", "gelu_tanh", "silu", "hard_sigmoid", "hard_swish"});
}

/// (dy, x) → dx
struct UnaryGradient {
  static constexpr std::string_view kName = "UnaryGradient";
  Unary forward;

  Shapes infer(const InputShapes& in) const { return {in[0]}; }
};

}  // namespace convoy
