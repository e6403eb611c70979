#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "core/range.h"
#include "core/shape.h"
#include "graph/ops/window.h"

namespace convoy::cpu {

/// Something for depth, height and width. Kernels always see three spatial axes; missing ones lead, with extent 1.
using Triple = std::array<int64_t, 3>;

constexpr int64_t volume(const Triple& extents) { return extents[0] * extents[1] * extents[2]; }
constexpr int64_t dot(const Triple& a, const Triple& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }
constexpr Triple times(const Triple& a, const Triple& b) { return {a[0] * b[0], a[1] * b[1], a[2] * b[2]}; }
/// The strides of a row-major block of these extents, whose elements are `unit` apart.
constexpr Triple strides_of(const Triple& extents, int64_t unit = 1) {
  return {extents[1] * extents[2] * unit, extents[2] * unit, unit};
}

/// The spatial extents of [batch, channels, spatial...].
inline Triple spatial_extents(const Shape& shape) {
  Triple extents{1, 1, 1};
  std::copy(shape.dims().begin() + 2, shape.dims().end(), extents.end() - (shape.rank() - 2));
  return extents;
}

/// A position in a batch of volumes, which steps through them in row-major order.
struct Position {
  Position(int64_t index, const Triple& bounds)
      : extents(bounds),
        sample(index / volume(extents)),
        at{index / (extents[1] * extents[2]) % extents[0], index / extents[2] % extents[1], index % extents[2]} {}

  /// No further than to the start of the next row.
  void advance(int64_t count = 1) {
    at[2] += count - 1;
    for (int axis = 2; axis >= 0; --axis) {
      if (++at[axis] < extents[axis]) return;
      at[axis] = 0;
    }
    ++sample;
  }

  Triple extents;
  int64_t sample;
  Triple at;
};

/// A window sliding over a batch of volumes: output o reads inputs o · stride - pad + k · dilation, k < kernel.
struct Sliding {
  int64_t batch = 1;
  Triple input{1, 1, 1};
  Triple output{1, 1, 1};
  Triple kernel{1, 1, 1};
  Triple stride{1, 1, 1};
  Triple dilation{1, 1, 1};
  Triple pad{0, 0, 0};
  Triple pad_end{0, 0, 0};

  static Sliding of(const Window& window, const Shape& x, const Shape& y) {
    Sliding sliding{.batch = x[0], .input = spatial_extents(x), .output = spatial_extents(y)};
    for (size_t axis = 3 - window.size(); const WindowAxis& along : window) {
      sliding.kernel[axis] = along.size;
      sliding.stride[axis] = along.stride;
      sliding.dilation[axis] = along.dilation;
      sliding.pad[axis] = along.pad_begin;
      sliding.pad_end[axis++] = along.pad_end;
    }
    return sliding;
  }

  int64_t taps() const { return volume(kernel); }
  int64_t input_pixels() const { return batch * volume(input); }
  int64_t output_pixels() const { return batch * volume(output); }

  /// Where the window of an output starts; perhaps in the padding.
  int64_t start(int axis, int64_t at) const { return at * stride[axis] - pad[axis]; }
  Triple corner(const Triple& at) const { return {start(0, at[0]), start(1, at[1]), start(2, at[2])}; }
  /// The taps of that window that fall inside the input.
  Range taps_inside(int axis, int64_t at) const {
    const int64_t first = start(axis, at);
    const int64_t step = dilation[axis];
    const auto taps_within = [&](int64_t length) {
      return length <= 0 ? 0 : std::min(kernel[axis], step == 1 ? length : ceil_div(length, step));
    };
    return {taps_within(-first), taps_within(input[axis] - first)};
  }
  /// Calls visit(tap) for those along all axes, in row-major order.
  void for_each_tap_inside(const Triple& at, auto&& visit) const {
    const Range depths = taps_inside(0, at[0]);
    const Range heights = taps_inside(1, at[1]);
    const Range widths = taps_inside(2, at[2]);
    for (int64_t d = depths.begin; d < depths.end; ++d) {
      for (int64_t h = heights.begin; h < heights.end; ++h) {
        for (int64_t w = widths.begin; w < widths.end; ++w) visit(Triple{d, h, w});
      }
    }
  }
  /// The outputs whose windows lie wholly inside the input.
  Range outputs_clear_of_padding(int axis) const {
    const int64_t room = input[axis] + pad[axis] - (kernel[axis] - 1) * dilation[axis];
    return {ceil_div(std::max<int64_t>(pad[axis], 0), stride[axis]),
            std::min(ceil_div(std::max<int64_t>(room, 0), stride[axis]), output[axis])};
  }
};

}  // namespace convoy::cpu
