#include "graph/ops/binary.h"

#include <algorithm>

#include "core/error.h"
#include "graph/backward.h"
#include "graph/ops/reduce.h"
#include "graph/ops/unary.h"

namespace convoy {

Shape with_rank(const Shape& shape, int rank) {
  return Shape(std::vector<int64_t>(std::max(rank - shape.rank(), 0), 1)) + shape;
}

Shape broadcast(const Shape& a, const Shape& b) {
  std::vector<int64_t> dims = with_rank(a, b.rank()).dims();
  const Shape other = with_rank(b, a.rank());
  for (int axis = 0; axis < other.rank(); ++axis) {
    if (dims[axis] == 1) dims[axis] = other[axis];
    if (other[axis] != 1 && other[axis] != dims[axis]) throw InputError("shapes {} and {} do not broadcast", a, b);
  }
  return Shape(std::move(dims));
}

Shapes Binary::infer(const InputShapes& in) const {
  in.expect_count(2, 2);
  return {broadcast(in[0], in[1])};
}

void Binary::differentiate(Backward& backward) const {
  const ValueId dy = backward.gradient();
  // The second side first: it is mostly the smaller, and the first side's gradient can then overwrite dy.
  for (const int side : {1, 0}) {
    ValueId factor;
    if (kind == Kind::multiply) {
      factor = backward.input(1 - side);
    } else if (kind != Kind::add && kind != Kind::subtract) {
      factor = backward.add(BinaryDerivative{*this, side}, {backward.input(0), backward.input(1)});
    }
    const ValueId gradient = add_sum_to(backward, backward.shape(backward.input(side)), dy, factor);
    backward.give(side, kind == Kind::subtract && side == 1 ? backward.add(Unary{.scale = -1}, {gradient}) : gradient);
  }
}

}  // namespace convoy
