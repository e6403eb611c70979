#pragma once

#include <cstdint>

#include "core/shape.h"

namespace convoy::cpu {

/// The order of a tensor's axes in memory.
enum class Layout : uint8_t {
  plain,          ///< Row-major: [batch, channels, spatial...]. Inputs, outputs and variables are plain.
  channels_last,  ///< [batch, spatial..., channels]: a matrix with a row for each pixel. The fast kernels use this.
};

/// Whether the two layouts of this shape are the same bytes.
inline bool layouts_coincide(const Shape& shape) { return shape.rank() < 3 || shape[1] == 1 || shape.elements(2) == 1; }

/// A tensor in memory as [outer, extent, inner], around one of its axes.
struct AxisView {
  int64_t outer = 1;
  int64_t extent = 1;
  int64_t inner = 1;

  /// The lines along the axis, and where one of them starts.
  int64_t lines() const { return outer * inner; }
  int64_t start(int64_t line) const { return line / inner * extent * inner + line % inner; }
};

inline AxisView view_around(const Shape& shape, Layout layout, int axis) {
  int64_t inner = shape.elements(axis + 1);
  if (layout == Layout::channels_last && axis > 0) inner = axis == 1 ? 1 : inner * shape[1];
  return {shape.elements() / shape[axis] / inner, shape[axis], inner};
}

}  // namespace convoy::cpu
