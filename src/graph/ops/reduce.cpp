#include "graph/ops/reduce.h"

#include "core/error.h"
#include "graph/backward.h"
#include "graph/ops/binary.h"
#include "graph/ops/rearrange.h"
#include "graph/ops/reshape.h"
#include "graph/ops/unary.h"

namespace convoy {

std::vector<bool> Reduce::reduces(const Shape& x) const {
  std::vector<bool> reduced(x.rank(), axes.empty());
  for (const int64_t axis : axes) reduced[x.resolve_axis(axis)] = true;
  return reduced;
}

Shape Reduce::kept_shape(const Shape& x) const {
  const std::vector<bool> reduced = reduces(x);
  Shape kept = x;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (reduced[axis]) kept = kept.with(axis, 1);
  }
  return kept;
}

Shapes Reduce::infer(const InputShapes& in) const {
  in.expect_count(1, 1);
  if (keep_axes) return {kept_shape(in[0])};
  const std::vector<bool> reduced = reduces(in[0]);
  std::vector<int64_t> dims;
  for (int axis = 0; axis < in[0].rank(); ++axis) {
    if (!reduced[axis]) dims.push_back(in[0][axis]);
  }
  return {Shape(std::move(dims))};
}

void Reduce::differentiate(Backward& backward) const {
  const ValueId x = backward.input(0);
  const Shape shape = backward.shape(x);
  const Shape kept = kept_shape(shape);
  const auto with_axes = [&](ValueId value) { return keep_axes ? value : backward.add(Reshape{kept.dims()}, {value}); };
  ValueId dy = with_axes(backward.gradient());
  if (kind == Kind::sum || kind == Kind::mean) {
    const auto share = static_cast<double>(kept.elements()) / static_cast<double>(shape.elements());
    if (kind == Kind::mean) dy = backward.add(Unary{.scale = static_cast<float>(share)}, {dy});
    return backward.give(0, backward.add(Expand{shape.dims()}, {dy}));
  }
  // The derivative of max(y, x) by x is 1 just where x is no less than y.
  const BinaryDerivative reaches{{kind == Kind::max ? Binary::Kind::maximum : Binary::Kind::minimum}, 1};
  const ValueId is_extreme = backward.add(reaches, {with_axes(backward.output()), x});
  const ValueId share = backward.add(Binary{Binary::Kind::divide}, {dy, add_sum_to(backward, kept, is_extreme)});
  backward.give(0, backward.add(Binary{Binary::Kind::multiply}, {is_extreme, share}));
}

ValueId add_sum_to(Backward& backward, const Shape& shape, ValueId a, ValueId b) {
  if (backward.shape(a) != shape) return backward.add(SumTo{shape}, {a, b});
  return b ? backward.add(Binary{Binary::Kind::multiply}, {a, b}) : a;
}

Shapes ArgMax::infer(const InputShapes& in) const {
  in.expect_count(1, 1);
  const int along = in[0].resolve_axis(axis);
  if (top_k < 1 || top_k > in[0][along]) {
    throw InputError("top_k {} must be from 1 to {}, the extent of axis {} of {}", top_k, in[0][along], along, in[0]);
  }
  const Shape y = in[0].with(along, top_k);
  return {y, y};
}

}  // namespace convoy
