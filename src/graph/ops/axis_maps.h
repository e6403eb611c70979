#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "graph/op.h"

namespace convoy {

/// A sparse matrix that takes the positions along one axis of an input to those of an output.
struct AxisMap {
  struct Tap {
    int64_t to = 0;
    int64_t from = 0;
    float weight = 1;
  };

  int64_t inputs = 1;
  int64_t outputs = 1;
  std::optional<std::vector<Tap>> taps;  ///< In the order of `to`. None for the identity.

  /// The map in which each output copies the input source(output), or nothing if that is out of range.
  static AxisMap picking(int64_t inputs, int64_t outputs, auto&& source) {
    std::vector<Tap> taps;
    bool is_identity = inputs == outputs;
    for (int64_t to = 0; to < outputs; ++to) {
      const int64_t from = source(to);
      if (from >= 0 && from < inputs) taps.push_back({to, from});
      is_identity = is_identity && from == to;
    }
    return {inputs, outputs, is_identity ? std::nullopt : std::optional(std::move(taps))};
  }
};

/// y[o] = Σ x[i] · Π axes[k][o_k, i_k], or `fill` where that sum has no terms.
///
/// Slicing, padding, tiling and resizing are all of this form, and so are their gradients, with each matrix
/// transposed. Such an op has a method `AxisMaps maps(const Shape& x, const Shape& y)`, and needs nothing else of a
/// back end. (x) → y
struct AxisMaps {
  static constexpr std::string_view kName = "AxisMaps";
  std::vector<AxisMap> axes;
  float fill = 0;

  /// The maps in which each output copies the input that source(axis, position) gives along each axis.
  static AxisMaps picking(const Shape& x, const Shape& y, auto&& source) {
    AxisMaps maps;
    for (int axis = 0; axis < y.rank(); ++axis) {
      maps.axes.push_back(AxisMap::picking(x[axis], y[axis], [&](int64_t to) { return source(axis, to); }));
    }
    return maps;
  }
  /// Returns the result of an op that can lengthen axes. Throws an InputError if one is too long to have a matrix.
  static Shape within_limit(const Shape& y);
  AxisMaps transposed() const;

  Shapes infer(const InputShapes& in) const;
  /// The gradient rule of the op that has these maps.
  void differentiate(Backward& backward) const;
};

}  // namespace convoy
