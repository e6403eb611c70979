#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <string>
#include <vector>

namespace convoy {

/// The extents of a tensor, outermost first. No axes at all make a scalar.
class Shape {
 public:
  static constexpr int kMaxRank = 32;
  static constexpr int64_t kMaxElements = int64_t{1} << 40;

  Shape() = default;
  /// Throws an InputError on a negative extent, or beyond the limits above; so no product of extents overflows.
  explicit Shape(std::vector<int64_t> dims);
  Shape(std::initializer_list<int64_t> dims) : Shape(std::vector<int64_t>(dims)) {}

  int rank() const { return static_cast<int>(dims_.size()); }
  const std::vector<int64_t>& dims() const { return dims_; }
  int64_t operator[](int axis) const { return dims_[axis]; }

  int64_t elements() const { return elements(0, rank()); }
  int64_t elements(int first_axis) const { return elements(first_axis, rank()); }
  /// The product of the extents of axes [first_axis, end_axis).
  int64_t elements(int first_axis, int end_axis) const;

  /// `axis` counted from the front, where -1 is the last. Throws an InputError if there is no such axis.
  int resolve_axis(int64_t axis) const;

  Shape slice(int first_axis) const { return slice(first_axis, rank()); }
  Shape slice(int first_axis, int end_axis) const;
  Shape with(int axis, int64_t extent) const;

  /// The axes of `outer`, then those of `inner`.
  friend Shape operator+(const Shape& outer, const Shape& inner);
  bool operator==(const Shape&) const = default;

 private:
  std::vector<int64_t> dims_;
};

/// Formats as "[64, 1, 28, 28]".
std::string format_as(const Shape& shape);

using ShapeMap = std::map<std::string, Shape>;

/// Of [batch, channels, spatial...]. A vector has one.
inline int64_t channels_of(const Shape& shape) { return shape.rank() > 1 ? shape[1] : 1; }
/// The values in each channel, over the whole batch.
inline int64_t pixels_of(const Shape& shape) { return shape.elements() / channels_of(shape); }

constexpr int64_t ceil_div(int64_t value, int64_t divisor) { return (value + divisor - 1) / divisor; }
constexpr int64_t round_up(int64_t value, int64_t multiple) { return ceil_div(value, multiple) * multiple; }

}  // namespace convoy
