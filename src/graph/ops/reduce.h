#pragma once

#include <array>
#include <vector>

#include "graph/graph.h"

namespace convoy {

/// Combines the elements along some axes. Equal extremes share their gradient evenly.
///
/// As an output, a mean along axis 0 is a mean over the samples of all ranks: see averaging_of(). (x) → y
struct Reduce {
  static constexpr std::string_view kName = "Reduce";
  enum class Kind : uint8_t { sum, mean, max, min };

  Kind kind = Kind::sum;
  std::vector<int64_t> axes;  ///< Empty for all.
  bool keep_axes = false;     ///< Whether they stay, with extent 1.

  /// Whether each axis of this input is among them.
  std::vector<bool> reduces(const Shape& x) const;
  /// The shape of y if it kept the axes.
  Shape kept_shape(const Shape& x) const;

  Shapes infer(const InputShapes& in) const;
  void differentiate(Backward& backward) const;
  void fields(auto&& visit) {
    visit("kind", kind);
    visit("axes", axes);
    visit("keep_axes", keep_axes);
  }
};

constexpr auto names_of(Reduce::Kind /*tag*/) { return std::to_array<std::string_view>({"sum", "mean", "max", "min"}); }

/// Undoes broadcasting: Σ a · b over the axes along which `shape` would repeat.
///
/// (a, b that broadcasts to a, or absent) → y
struct SumTo {
  static constexpr std::string_view kName = "SumTo";
  Shape shape;

  Shapes infer(const InputShapes& /*in*/) const { return {shape}; }
};

/// Adds a SumTo, or less where there is nothing to sum.
ValueId add_sum_to(Backward& backward, const Shape& shape, ValueId a, ValueId b = {});

/// The `top_k` largest elements along an axis, in falling order. No gradient flows back.
///
/// (x) → indices, values: both like x, but with extent `top_k` on that axis
struct ArgMax {
  static constexpr std::string_view kName = "ArgMax";
  int64_t axis = 1;
  int64_t top_k = 1;
  bool last_wins = false;  ///< Of equal elements, as in Caffe.

  Shapes infer(const InputShapes& in) const;
  void fields(auto&& visit) {
    visit("axis", axis);
    visit("top_k", top_k);
    visit("last_wins", last_wins);
  }
};

}  // namespace convoy
