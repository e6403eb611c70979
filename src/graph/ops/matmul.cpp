#include "graph/ops/matmul.h"

#include "core/error.h"
#include "graph/backward.h"
#include "graph/ops/binary.h"
#include "graph/ops/reduce.h"

namespace convoy {
namespace {

constexpr int kMaxRank = 12;

int64_t rows_of(const Shape& shape, bool transposed) { return shape[shape.rank() - (transposed ? 1 : 2)]; }
int64_t columns_of(const Shape& shape, bool transposed) { return rows_of(shape, !transposed); }

}  // namespace

Shapes MatMul::infer(const InputShapes& in) const {
  in.expect_count(2, 2);
  const Shape& a = in[0];
  const Shape& b = in[1];
  if (a.rank() < 2 || b.rank() < 2 || a.rank() > kMaxRank || b.rank() > kMaxRank) {
    throw InputError("its inputs {} and {} must each have 2 to {} axes", a, b, kMaxRank);
  }
  if (columns_of(a, transpose_a) != rows_of(b, transpose_b)) {
    throw InputError("the matrices of its inputs {} and {} cannot be multiplied", a, b);
  }
  const Shape batch = broadcast(a.slice(0, a.rank() - 2), b.slice(0, b.rank() - 2));
  return {batch + Shape{rows_of(a, transpose_a), columns_of(b, transpose_b)}};
}

void MatMul::differentiate(Backward& backward) const {
  const ValueId a = backward.input(0);
  const ValueId b = backward.input(1);
  const ValueId dy = backward.gradient();
  const ValueId da = transpose_a ? backward.add(MatMul{transpose_b, true}, {b, dy})
                                 : backward.add(MatMul{false, !transpose_b}, {dy, b});
  const ValueId db = transpose_b ? backward.add(MatMul{true, transpose_a}, {dy, a})
                                 : backward.add(MatMul{!transpose_a, false}, {a, dy});
  backward.give(0, add_sum_to(backward, backward.shape(a), da));
  backward.give(1, add_sum_to(backward, backward.shape(b), db));
}

double MatMul::flops(const InputShapes& in) const {
  return 2.0 * static_cast<double>(infer(in)[0].elements()) * static_cast<double>(columns_of(in[0], transpose_a));
}

}  // namespace convoy
