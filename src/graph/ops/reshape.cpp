#include "graph/ops/reshape.h"

#include <fmt/ranges.h>

#include "core/error.h"
#include "graph/backward.h"

namespace convoy {

Shapes Reshape::infer(const InputShapes& in) const {
  in.expect_count(1, 1);
  const Shape& x = in[0];
  std::vector<int64_t> extents = dims;
  int open_axis = -1;
  for (int axis = 0; axis < std::ssize(dims); ++axis) {
    if (dims[axis] == 0) extents[axis] = x[x.resolve_axis(axis)];
    if (dims[axis] == -1) {
      if (open_axis >= 0) throw InputError("only one extent of [{}] may be -1", fmt::join(dims, ", "));
      open_axis = axis;
      extents[axis] = 1;
    }
  }
  Shape y(std::move(extents));
  if (open_axis >= 0) y = y.with(open_axis, x.elements() / y.elements());
  if (y.elements() != x.elements()) throw InputError("its input {} cannot take shape [{}]", x, fmt::join(dims, ", "));
  return {y};
}

void Reshape::differentiate(Backward& backward) const {
  backward.give(0, backward.add(Reshape{backward.shape(backward.input(0)).dims()}, {backward.gradient()}));
}

}  // namespace convoy
