#pragma once

#include <array>
#include <cstdint>

#include "graph/op.h"

namespace convoy {

/// The shape that two broadcast to, as in NumPy: they are aligned at their last axes, and an extent of 1 repeats.
/// Throws an InputError if there is none.
Shape broadcast(const Shape& a, const Shape& b);

/// The shape with leading axes of extent 1, up to that rank.
Shape with_rank(const Shape& shape, int rank);

/// A function of two elements, with broadcasting. (a, b) → y
struct Binary {
  static constexpr std::string_view kName = "Binary";
  enum class Kind : uint8_t {
    add,
    subtract,
    multiply,
    divide,
    maximum,  ///< a where a > b, else b
    minimum,  ///< a where a < b, else b
    prelu,    ///< a where a > 0, else a · b
  };

  Kind kind = Kind::add;

  Shapes infer(const InputShapes& in) const;
  void differentiate(Backward& backward) const;
  void fields(auto&& visit) { visit("kind", kind); }
};

constexpr auto names_of(Binary::Kind /*tag*/) {
  return std::to_array<std::string_view>({"add", "subtract", "multiply", "divide", "maximum", "minimum", "prelu"});
}

/// ∂y/∂a or, for `side` 1, ∂y/∂b, at each element of y. (a, b) → derivative
struct BinaryDerivative {
  static constexpr std::string_view kName = "BinaryDerivative";
  Binary forward;
  int side = 0;

  Shapes infer(const InputShapes& in) const { return forward.infer(in); }
};

}  // namespace convoy
