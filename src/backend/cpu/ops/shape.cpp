#include "backend/cpu/ops/rules.h"
#include "graph/ops/concat.h"
#include "graph/ops/reshape.h"

namespace convoy::cpu {
namespace {

void reshape(Lowering& lowering, const Reshape& /*op*/) {
  lowering.alias_output(0, lowering.input(0, Layout::plain), Layout::plain);
}

void stop_gradient(Lowering& lowering, const StopGradient& /*op*/) {
  const Layout layout = lowering.preferred_layout();
  lowering.alias_output(0, lowering.input(0, layout), layout);
}

/// Along the channels, a part is a matrix with a pitch. Along other axes, it is made one by merging axes.
void concat(Lowering& lowering, const Concat& op) {
  const Shape y = lowering.output_shape();
  const int axis = y.resolve_axis(op.axis);
  const Layout layout = axis == 1 ? Layout::channels_last : lowering.preferred_layout();
  const AxisView view = view_around(y, layout, axis);
  Rows to{lowering.output(0, layout), view.extent * view.inner};
  for (int i = 0; i < std::ssize(lowering.node().inputs); ++i) {
    const int64_t width = lowering.input_shape(i)[axis] * view.inner;
    lowering.copy(axis == 1 ? lowering.input_rows(i) : Rows{lowering.input(i, layout), width}, to, view.outer, width);
    to.slot.offset += width;
  }
}

void split(Lowering& lowering, const Split& op) {
  const Shape x = lowering.input_shape(0);
  const int axis = x.resolve_axis(op.axis);
  const Layout layout = axis == 1 ? Layout::channels_last : lowering.preferred_layout();
  const AxisView view = view_around(x, layout, axis);
  Rows from{lowering.input(0, layout), view.extent * view.inner};
  for (int i = 0; i < std::ssize(op.extents); ++i) {
    const int64_t width = op.extents[i] * view.inner;
    if (axis == 1) {
      lowering.alias_output(i, from.slot, layout, from.pitch);
    } else if (lowering.needs_output(i)) {
      lowering.copy(from, {lowering.output(i, layout), width}, view.outer, width);
    }
    from.slot.offset += width;
  }
}

}  // namespace

void add_shape_rules(Rules& rules) {
  rules.add(reshape);
  rules.add(stop_gradient);
  rules.add(concat);
  rules.add(split);
}

}  // namespace convoy::cpu
