#include "graph/ops/pooling.h"

#include <algorithm>

#include "core/error.h"
#include "graph/backward.h"

namespace convoy {

Window Pooling::window_for(const Shape& x) const {
  if (!window.empty()) return window;
  Window whole;
  for (int axis = 2; axis < x.rank(); ++axis) whole.push_back({.size = x[axis]});
  return whole;
}

Shapes Pooling::infer(const InputShapes& in) const {
  in.expect_count(1, 1);
  for (const WindowAxis& axis : window) {
    if (axis.dilation != 1) throw InputError("pooling cannot be dilated");
    if (const int64_t pad = std::max(axis.pad_begin, axis.pad_end); pad > 0 && pad >= axis.size) {
      throw InputError("padding {} must be smaller than the kernel, {}", pad, axis.size);
    }
  }
  const Shape spatial = slide(window_for(in[0]), in[0], round_up);
  const Shape y = in[0].slice(0, 2) + spatial;
  return {y, y};
}

void Pooling::differentiate(Backward& backward) const {
  const ValueId choice = kind == Kind::max ? backward.output(1) : ValueId{};
  const PoolingGradient gradient{*this, backward.shape(backward.input(0))};
  backward.give(0, backward.add(gradient, {backward.gradient(), choice}));
}

}  // namespace convoy
