#pragma once

#include <vector>

#include "backend/reference.h"

// What the files of plain loops behind evaluate() share.

namespace convoy::test {

struct Array {
  Shape shape;
  Doubles values;

  explicit operator bool() const { return !values.empty(); }
  int64_t size() const { return std::ssize(values); }
  double operator[](int64_t i) const { return values[i]; }
  double& operator[](int64_t i) { return values[i]; }
  /// The coordinate of element i along an axis.
  int64_t along(int axis, int64_t i) const { return i / shape.elements(axis + 1) % shape[axis]; }
  std::vector<int64_t> position(int64_t i) const {
    std::vector<int64_t> coordinates(shape.rank());
    for (int axis = 0; axis < shape.rank(); ++axis) coordinates[axis] = along(axis, i);
    return coordinates;
  }
  /// The index of a position in a shape that this one broadcasts to.
  int64_t index(const std::vector<int64_t>& position) const {
    int64_t i = 0;
    for (int axis = 0; axis < shape.rank(); ++axis) {
      i = i * shape[axis] + (shape[axis] == 1 ? 0 : position[position.size() - shape.rank() + axis]);
    }
    return i;
  }
  double at(const std::vector<int64_t>& position) const { return values.at(index(position)); }
};

/// The operands of one node. Absent inputs are empty, and outputs start as zeros.
struct Call {
  std::vector<Array> in;
  std::vector<Array> out;
  uint64_t seed;
  int64_t first_sample;
};

/// Calls compute(op) if the op is one of these, and says whether it is.
template <typename... Ops>
bool dispatch(const Op& op, auto compute) {
  return ((op.as<Ops>() != nullptr && (compute(*op.as<Ops>()), true)) || ...);
}

// Each knows a family of ops, and returns false for others.
bool compute_arithmetic(const Op& op, Call& call);
bool compute_loss(const Op& op, Call& call);
bool compute_rearrangement(const Op& op, Call& call);

}  // namespace convoy::test
