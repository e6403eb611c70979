#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "backend/cpu/layout.h"
#include "core/range.h"

namespace convoy::cpu {

/// The axes of a tensor from the outermost in memory to the innermost.
std::vector<int> memory_order(int rank, Layout layout);

/// A loop over the elements of several strided tensors at once, in tiles that a kernel can take as matrices.
class Walk {
 public:
  static constexpr int kOperands = 3;
  using Offsets = std::array<int64_t, kOperands>;

  struct Axis {
    int64_t extent = 1;
    Offsets strides{};
  };

  /// The axes of `shape` in memory order, with the strides of dense operands of that layout which broadcast to it.
  static std::vector<Axis> broadcasting(const Shape& shape, Layout layout,
                                        const std::array<Shape, kOperands>& operands);

  /// Takes the axes outermost first. It drops those of extent 1, and merges neighbours where every operand allows.
  explicit Walk(const std::vector<Axis>& axes);

  /// At least two; the last two are the rows and the columns of a tile.
  const std::vector<Axis>& axes() const { return axes_; }
  const Axis& rows() const { return axes_[axes_.size() - 2]; }
  const Axis& columns() const { return axes_.back(); }

  /// Calls visit(offsets of its first element, rows, columns) for each tile of these elements.
  void for_each_tile(Range elements, auto&& visit) const {
    const int64_t width = columns().extent;
    for (int64_t at = elements.begin; at < elements.end;) {
      const int64_t left = elements.end - at;
      const int64_t length = std::min(width - at % width, left);
      const int64_t height = length < width ? 1 : std::min(left / width, rows().extent - at / width % rows().extent);
      visit(offsets_of(at), height, length);
      at += height * length;
    }
  }

 private:
  Offsets offsets_of(int64_t element) const;

  std::vector<Axis> axes_;
};

}  // namespace convoy::cpu
