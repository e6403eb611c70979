#include "graph/ops/scale.h"
#include "backend/cpu/ops/reductions.h"
#include "backend/cpu/ops/rules.h"

namespace convoy::cpu {
namespace {

bool is_by_channel(const Shape& x, int64_t axis, const Shape& parameter) {
  return parameter.rank() == 1 && x.resolve_axis(axis) == 1;
}

/// A plain x as [outer, the parameter's elements, inner].
AxisView view_of(const Shape& x, int64_t axis, const Shape& parameter) {
  const int first = parameter.rank() > 0 ? x.resolve_axis(axis) : 0;
  return {x.elements(0, first), parameter.elements(), x.elements(first + parameter.rank())};
}

void scale(Lowering& lowering, const Scale& op) {
  const Shape shape = lowering.input_shape(0);
  const Shape parameter = lowering.input_shape(lowering.has_input(1) ? 1 : 2);
  const Layout layout = is_by_channel(shape, op.axis, parameter) ? lowering.preferred_layout() : Layout::plain;
  const AxisView view = layout == Layout::plain ? view_of(shape, op.axis, parameter) : view_around(shape, layout, 1);
  const Slot x = lowering.input(0, layout);
  const Slot factor = lowering.input(1);
  const Slot shift = lowering.input(2);
  const Slot y = lowering.output_over(0, 0, layout);
  lowering.add({lowering.divide(view.outer * view.extent, view.inner), [=](const Task& task) {
                  const float* from = task[x] + task.items.begin * view.inner;
                  float* to = task[y] + task.items.begin * view.inner;
                  const float* factors = task[factor];
                  const float* shifts = task[shift];
                  for (int64_t n = task.items.size(), k = task.items.begin % view.extent; n > 0; --n) {
                    const float a = factors != nullptr ? factors[k] : 1;
                    const float b = shifts != nullptr ? shifts[k] : 0;
                    for (int64_t i = 0; i < view.inner; ++i) *to++ = *from++ * a + b;
                    if (++k == view.extent) k = 0;
                  }
                }});
}

void scale_parameter_gradient(Lowering& lowering, const ScaleParameterGradient& op) {
  const Shape shape = lowering.input_shape(0);
  const Slot dfactor = lowering.output_if_needed(0);
  const Slot dshift = lowering.output_if_needed(1);
  if (is_by_channel(shape, op.axis, op.parameter)) {
    const Slot x = lowering.input(1, Layout::channels_last);
    return add_channel_sums(lowering, shape, lowering.input_rows(0), x, {}, dshift, dfactor);
  }
  const AxisView view = view_of(shape, op.axis, op.parameter);
  const Slot dy = lowering.input(0);
  const Slot x = lowering.input(1);
  lowering.add({lowering.divide(view.extent, view.lines()), [=](const Task& task) {
                  for (int64_t k = task.items.begin; k < task.items.end; ++k) {
                    double sum = 0;
                    double products = 0;
                    for (int64_t outer = 0; outer < view.outer; ++outer) {
                      const int64_t first = (outer * view.extent + k) * view.inner;
                      for (int64_t i = first; i < first + view.inner; ++i) {
                        sum += task[dy][i];
                        if (x) products += task[dy][i] * task[x][i];
                      }
                    }
                    if (dfactor) task[dfactor][k] = static_cast<float>(products);
                    if (dshift) task[dshift][k] = static_cast<float>(sum);
                  }
                }});
}

}  // namespace

void add_scale_rules(Rules& rules) {
  rules.add(scale);
  rules.add(scale_parameter_gradient);
}

}  // namespace convoy::cpu
