#include "graph/ops/window.h"

#include <algorithm>

#include "core/error.h"

namespace convoy {
namespace {

constexpr int64_t kMaxAttribute = int64_t{1} << 20;

void check(const WindowAxis& axis) {
  if (std::min({axis.size, axis.stride, axis.dilation}) < 1 || std::min(axis.pad_begin, axis.pad_end) < 0) {
    throw InputError("kernel {}, stride {} and dilation {} must be positive, and padding not negative", axis.size,
                     axis.stride, axis.dilation);
  }
  if (std::max({axis.size, axis.stride, axis.dilation, axis.pad_begin, axis.pad_end}) > kMaxAttribute) {
    throw InputError("kernel, stride, dilation and padding are limited to {}", kMaxAttribute);
  }
}

}  // namespace

void check_window(const Window& window, const Shape& input) {
  const int axes = input.rank() - 2;
  if (axes < 1 || axes > kMaxSpatialAxes) {
    throw InputError("its input {} should be a batch, channels and one to three spatial axes", input);
  }
  if (axes != std::ssize(window)) {
    throw InputError("its kernel has {} spatial axes, but its input {} has {}", window.size(), input, axes);
  }
  std::ranges::for_each(window, check);
}

Shape slide(const Window& window, const Shape& input, bool round_up) {
  check_window(window, input);
  std::vector<int64_t> extents;
  for (int i = 0; i < std::ssize(window); ++i) {
    const WindowAxis& axis = window[i];
    const int64_t room = input[i + 2] + axis.pad_begin + axis.pad_end - axis.span();
    const int64_t reach = round_up ? room + axis.stride - 1 : room;
    if (reach < 0) {
      throw InputError("a kernel that spans {} does not fit axis {} of its input {}", axis.span(), i + 2, input);
    }
    int64_t last = reach / axis.stride;
    if (round_up && last * axis.stride >= input[i + 2] + axis.pad_begin) --last;
    extents.push_back(last + 1);
  }
  return Shape(std::move(extents));
}

}  // namespace convoy
