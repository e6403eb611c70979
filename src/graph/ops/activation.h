#pragma once

#include <array>
#include <cstdint>

#include "graph/op.h"

namespace convoy {

/// A function of each element. (x) → y
struct Activation {
  static constexpr std::string_view kName = "Activation";
  enum class Kind : uint8_t {
    relu,  ///< x where x > 0, else slope · x
    clip,  ///< x, held within [low, high]; the gradient passes only strictly between the two
    tanh,
    sigmoid,
  };

  Kind kind = Kind::relu;
  float slope = 0;
  float low = 0;
  float high = 0;

  /// Whether y never falls as x rises. The derivative then follows from y, and x need not be kept.
  bool is_monotonic() const { return kind != Kind::relu || slope >= 0; }

  Shapes infer(const InputShapes& in) const;
  void differentiate(Backward& backward) const;
  void fields(auto&& visit) {
    visit("kind", kind);
    visit("slope", slope);
    visit("low", low);
    visit("high", high);
  }
};

constexpr auto names_of(Activation::Kind /*tag*/) {
  return std::to_array<std::string_view>({"relu", "clip", "tanh", "sigmoid"});
}

/// (dy, y if the function is monotonic and else x) → dx
struct ActivationGradient {
  static constexpr std::string_view kName = "ActivationGradient";
  Activation forward;

  Shapes infer(const InputShapes& in) const { return {in[0]}; }
};

}  // namespace convoy
