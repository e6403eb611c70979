#include "backend/cpu/walk.h"

#include <numeric>
#include <ranges>

#include "graph/ops/binary.h"

namespace convoy::cpu {

std::vector<int> memory_order(int rank, Layout layout) {
  std::vector<int> order(rank);
  std::iota(order.begin(), order.end(), 0);
  if (layout == Layout::channels_last && rank > 2) std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

std::vector<Walk::Axis> Walk::broadcasting(const Shape& shape, Layout layout,
                                           const std::array<Shape, kOperands>& operands) {
  const std::vector<int> order = memory_order(shape.rank(), layout);
  std::vector<Axis> axes(order.size());
  for (int k = 0; k < kOperands; ++k) {
    const Shape operand = with_rank(operands[k], shape.rank());
    int64_t stride = 1;
    for (int i = shape.rank() - 1; i >= 0; --i) {
      axes[i].extent = shape[order[i]];
      axes[i].strides[k] = operand[order[i]] > 1 ? stride : 0;
      stride *= operand[order[i]];
    }
  }
  return axes;
}

Walk::Walk(const std::vector<Axis>& axes) {
  for (const Axis& axis : axes) {
    if (axis.extent == 1) continue;
    const auto continues = [&](int64_t outer, int64_t inner) { return outer == inner * axis.extent; };
    if (!axes_.empty() && std::ranges::equal(axes_.back().strides, axis.strides, continues)) {
      axes_.back() = {axes_.back().extent * axis.extent, axis.strides};
    } else {
      axes_.push_back(axis);
    }
  }
  while (axes_.size() < 2) axes_.insert(axes_.begin(), Axis{});
}

Walk::Offsets Walk::offsets_of(int64_t element) const {
  Offsets offsets{};
  for (const Axis& axis : std::views::reverse(axes_)) {
    for (int k = 0; k < kOperands; ++k) offsets[k] += element % axis.extent * axis.strides[k];
    element /= axis.extent;
  }
  return offsets;
}

}  // namespace convoy::cpu
