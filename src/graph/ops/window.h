#pragma once

#include <cstdint>
#include <vector>

#include "core/shape.h"

namespace convoy {

/// How a kernel slides along one spatial axis. Output o reads inputs o · stride - pad_begin + k · dilation, k < size.
struct WindowAxis {
  int64_t size = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_begin = 0;
  int64_t pad_end = 0;

  int64_t span() const { return (size - 1) * dilation + 1; }
  bool operator==(const WindowAxis&) const = default;

  void fields(auto&& visit) {
    visit("size", size);
    visit("stride", stride);
    visit("dilation", dilation);
    visit("pad_begin", pad_begin);
    visit("pad_end", pad_end);
  }
};

/// One to three spatial axes, for tensors [batch, channels, spatial...].
using Window = std::vector<WindowAxis>;

inline constexpr int kMaxSpatialAxes = 3;

/// The same along every axis.
inline Window cubic_window(int axes, int64_t size, int64_t stride = 1, int64_t pad = 0) {
  return Window(axes, {.size = size, .stride = stride, .pad_begin = pad, .pad_end = pad});
}

/// Throws an InputError if the window makes no sense, or has other spatial axes than the input.
void check_window(const Window& window, const Shape& input);

/// The spatial extents of the output. With `round_up`, a last window may overhang the padded input, provided that it
/// starts before the padding. Throws an InputError if the window makes no sense, or does not fit.
Shape slide(const Window& window, const Shape& input, bool round_up = false);

}  // namespace convoy
