#include "core/shape.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <numeric>

#include "core/error.h"

namespace convoy {

Shape::Shape(std::vector<int64_t> dims) : dims_(std::move(dims)) {
  if (dims_.size() > kMaxRank) throw InputError("a shape has {} axes, and the limit is {}", dims_.size(), kMaxRank);
  int64_t product = 1;
  for (const int64_t extent : dims_) {
    if (extent < 0) throw InputError("shape {} has a negative extent", *this);
    if (extent > kMaxElements / product) throw InputError("shape {} is beyond the limit of 2^40 elements", *this);
    product *= std::max<int64_t>(extent, 1);
  }
}

int64_t Shape::elements(int first_axis, int end_axis) const {
  if (first_axis >= end_axis) return 1;
  return std::reduce(dims_.begin() + first_axis, dims_.begin() + end_axis, int64_t{1}, std::multiplies());
}

int Shape::resolve_axis(int64_t axis) const {
  if (axis < -rank() || axis >= rank()) throw InputError("shape {} has no axis {}", *this, axis);
  return static_cast<int>(axis < 0 ? axis + rank() : axis);
}

Shape Shape::slice(int first_axis, int end_axis) const {
  if (first_axis >= end_axis) return {};
  return Shape(std::vector(dims_.begin() + first_axis, dims_.begin() + end_axis));
}

Shape Shape::with(int axis, int64_t extent) const {
  std::vector<int64_t> dims = dims_;
  dims.at(axis) = extent;
  return Shape(std::move(dims));
}

Shape operator+(const Shape& outer, const Shape& inner) {
  std::vector<int64_t> dims = outer.dims_;
  dims.insert(dims.end(), inner.dims_.begin(), inner.dims_.end());
  return Shape(std::move(dims));
}

std::string format_as(const Shape& shape) { return fmt::format("[{}]", fmt::join(shape.dims(), ", ")); }

}  // namespace convoy
