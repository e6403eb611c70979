#include "graph/ops/rearrange.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "core/error.h"
#include "graph/backward.h"
#include "graph/ops/binary.h"
#include "graph/ops/reduce.h"

namespace convoy {
namespace {

void differentiate_maps(const auto& op, Backward& backward) {
  op.maps(backward.shape(backward.input(0)), backward.shape(backward.output())).differentiate(backward);
}

void expect_one_for_each_axis(const std::vector<int64_t>& numbers, const Shape& x, std::string_view what) {
  if (std::ssize(numbers) != x.rank()) {
    throw InputError("its {} [{}] should have one number for each axis of {}", what, fmt::join(numbers, ", "), x);
  }
  for (const int64_t number : numbers) {
    if (number < -Shape::kMaxElements || number > Shape::kMaxElements) {
      throw InputError("{} in its {} is beyond the limit of 2^40", number, what);
    }
  }
}

/// The position that a slice's begin or end stands for: within [0, extent] or, going backwards, [-1, extent).
int64_t position_of(int64_t bound, int64_t step, int64_t extent) {
  const int64_t lowest = step > 0 ? 0 : -1;
  return std::clamp(bound < 0 ? bound + extent : bound, lowest, extent + lowest);
}

int64_t modulo(int64_t value, int64_t period) { return (value % period + period) % period; }

}  // namespace

Shapes Transpose::infer(const InputShapes& in) const {
  in.expect_count(1, 1);
  std::vector<int64_t> dims(in[0].rank());
  std::iota(dims.begin(), dims.end(), 0);
  if (!std::ranges::is_permutation(order, dims)) {
    throw InputError("[{}] is not an order of the axes of its input {}", fmt::join(order, ", "), in[0]);
  }
  std::ranges::transform(order, dims.begin(), [&](int64_t axis) { return in[0].dims()[axis]; });
  return {Shape(std::move(dims))};
}

void Transpose::differentiate(Backward& backward) const {
  Transpose inverse{order};
  for (int64_t axis = 0; axis < std::ssize(order); ++axis) inverse.order[order[axis]] = axis;
  backward.give(0, backward.add(inverse, {backward.gradient()}));
}

AxisMaps Slice::maps(const Shape& x, const Shape& y) const {
  std::vector<Axis> all(x.rank());
  for (const Axis& part : axes) all[x.resolve_axis(part.axis)] = part;
  return AxisMaps::picking(x, y, [&](int axis, int64_t to) {
    return position_of(all[axis].begin, all[axis].step, x[axis]) + to * all[axis].step;
  });
}

Shapes Slice::infer(const InputShapes& in) const {
  in.expect_count(1, 1);
  Shape y = in[0];
  std::vector<bool> seen(y.rank());
  for (const auto& [axis, begin, end, step] : axes) {
    const int along = y.resolve_axis(axis);
    if (seen[along]) throw InputError("it slices axis {} twice", along);
    seen[along] = true;
    const int64_t length = position_of(end, step, y[along]) - position_of(begin, step, y[along]);
    if (step == 0 || length == 0 || (length > 0) != (step > 0)) {
      throw InputError("the slice {}:{}:{} of axis {} of its input {} is empty", begin, end, step, along, in[0]);
    }
    y = y.with(along, (length - (step > 0 ? 1 : -1)) / step + 1);
  }
  return {y};
}

void Slice::differentiate(Backward& backward) const { differentiate_maps(*this, backward); }

int64_t Crop::offset(const Shape& x, int along) const {
  const int index = along - x.resolve_axis(axis);
  return index < 0 || offsets.empty() ? 0 : offsets[offsets.size() == 1 ? 0 : index];
}

AxisMaps Crop::maps(const Shape& x, const Shape& y) const {
  return AxisMaps::picking(x, y, [&](int along, int64_t to) { return offset(x, along) + to; });
}

Shapes Crop::infer(const InputShapes& in) const {
  in.expect_count(2, 2);
  const Shape& x = in[0];
  const int first = x.resolve_axis(axis);
  if (in[1].rank() != x.rank()) throw InputError("its inputs {} and {} must have as many axes", x, in[1]);
  if (offsets.size() > 1 && std::ssize(offsets) != x.rank() - first) {
    throw InputError("it has {} offsets for the {} axes that it crops", offsets.size(), x.rank() - first);
  }
  for (int along = first; along < x.rank(); ++along) {
    if (const int64_t start = offset(x, along); start < 0 || start > x[along] - in[1][along]) {
      throw InputError("{} elements from offset {} do not fit axis {} of its input {}", in[1][along], start, along, x);
    }
  }
  return {x.slice(0, first) + in[1].slice(first)};
}

void Crop::differentiate(Backward& backward) const { differentiate_maps(*this, backward); }

AxisMaps Pad::maps(const Shape& x, const Shape& y) const {
  AxisMaps result = AxisMaps::picking(x, y, [&](int axis, int64_t to) {
    const int64_t from = to - before[axis];
    const int64_t last = x[axis] - 1;
    if (mode == Mode::reflect) return last == 0 ? 0 : last - std::abs(modulo(from, 2 * last) - last);
    if (mode == Mode::edge) return std::clamp<int64_t>(from, 0, last);
    return mode == Mode::wrap ? modulo(from, x[axis]) : from;
  });
  result.fill = value;
  return result;
}

Shapes Pad::infer(const InputShapes& in) const {
  in.expect_count(1, 1);
  expect_one_for_each_axis(before, in[0], "padding");
  expect_one_for_each_axis(after, in[0], "padding");
  std::vector<int64_t> dims = in[0].dims();
  for (int axis = 0; axis < in[0].rank(); ++axis) {
    dims[axis] += before[axis] + after[axis];
    if (dims[axis] < 1) throw InputError("its padding leaves nothing of axis {} of its input {}", axis, in[0]);
  }
  return {AxisMaps::within_limit(Shape(std::move(dims)))};
}

void Pad::differentiate(Backward& backward) const { differentiate_maps(*this, backward); }

AxisMaps Tile::maps(const Shape& x, const Shape& y) const {
  return AxisMaps::picking(x, y, [&](int axis, int64_t to) { return to % x[axis]; });
}

Shapes Tile::infer(const InputShapes& in) const {
  in.expect_count(1, 1);
  expect_one_for_each_axis(repeats, in[0], "repeats");
  Shape y = in[0];
  for (int axis = 0; axis < y.rank(); ++axis) {
    if (repeats[axis] < 1) throw InputError("it must repeat axis {} at least once, not {} times", axis, repeats[axis]);
    y = y.with(axis, Shape{y[axis], repeats[axis]}.elements());
  }
  return {AxisMaps::within_limit(y)};
}

void Tile::differentiate(Backward& backward) const { differentiate_maps(*this, backward); }

Shapes Expand::infer(const InputShapes& in) const {
  in.expect_count(1, 2);
  const Shape y = broadcast(broadcast(in[0], Shape(dims)), in.has(1) ? in[1] : Shape{});
  if (y.elements() == 0) throw InputError("it would have the empty shape {}", y);
  return {y};
}

void Expand::differentiate(Backward& backward) const {
  backward.give(0, add_sum_to(backward, backward.shape(backward.input(0)), backward.gradient()));
}

}  // namespace convoy
