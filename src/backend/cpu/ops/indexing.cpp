#include <algorithm>
#include <cmath>
#include <numeric>

#include "backend/cpu/ops/rules.h"
#include "backend/refusals.h"
#include "graph/labels.h"
#include "graph/ops/gather.h"
#include "graph/ops/reduce.h"

namespace convoy::cpu {
namespace {

void gather(Lowering& lowering, const Gather& op) {
  const Shape shape = lowering.input_shape(0);
  const AxisView view = view_around(shape, Layout::plain, shape.resolve_axis(op.axis));
  const int64_t count = lowering.input_shape(1).elements();
  const Slot x = lowering.input(0);
  const Slot indices = lowering.input(1);
  const Slot y = lowering.output();
  lowering.add_serial([=, use = LabelUse{.classes = view.extent, .origin = lowering.node().origin}](const Task& task) {
    for (const float index : std::span(task[indices], count)) {
      if (!use.accepts(index)) refuse_index(use.origin, "index", index, use.classes);
    }
  });
  lowering.add({lowering.divide(view.outer * count, view.inner + 4), [=](const Task& task) {
                  for (int64_t i = task.items.begin; i < task.items.end; ++i) {
                    const int64_t row = i / count * view.extent + static_cast<int64_t>(task[indices][i % count]);
                    std::copy_n(task[x] + row * view.inner, view.inner, task[y] + i * view.inner);
                  }
                }});
}

/// Each task looks through all indices for those of its own rows of dx, so no two add to one element.
void gather_gradient(Lowering& lowering, const GatherGradient& op) {
  const AxisView view = view_around(op.input, Layout::plain, op.input.resolve_axis(op.forward.axis));
  const int64_t count = lowering.input_shape(1).elements();
  const Slot dy = lowering.input(0);
  const Slot indices = lowering.input(1);
  const Slot dx = lowering.output();
  lowering.add(
      {lowering.divide(view.outer * view.extent, view.inner * (1 + count / view.extent)), [=](const Task& task) {
         std::fill_n(task[dx] + task.items.begin * view.inner, task.items.size() * view.inner, 0);
         for_each_row(task.items, view.extent, [&](int64_t outer, Range own) {
           for (int64_t k = 0; k < count; ++k) {
             const auto index = static_cast<int64_t>(task[indices][k]);
             if (!own.contains(index)) continue;
             const float* from = task[dy] + (outer * count + k) * view.inner;
             float* to = task[dx] + (outer * view.extent + index) * view.inner;
             std::transform(from, from + view.inner, to, to, std::plus());
           }
         });
       }});
}

void arg_max(Lowering& lowering, const ArgMax& op) {
  const Layout layout = lowering.preferred_layout();
  const int axis = lowering.input_shape(0).resolve_axis(op.axis);
  const AxisView from = view_around(lowering.input_shape(0), layout, axis);
  const AxisView to = view_around(lowering.output_shape(), layout, axis);
  const Slot x = lowering.input(0, layout);
  const Slot indices = lowering.output(0, layout);
  const Slot values = lowering.output(1, layout);
  lowering.add({lowering.divide(from.lines(), 4 * from.extent),
                [=](const Task& task) {
                  const std::span order(reinterpret_cast<int64_t*>(task.scratch), from.extent);
                  for (int64_t line = task.items.begin; line < task.items.end; ++line) {
                    const float* scores = task[x] + from.start(line);
                    const auto rank = [&](int64_t k) {  // A NaN beats everything.
                      const float score = scores[k * from.inner];
                      return std::pair(std::isnan(score) ? INFINITY : score, op.last_wins ? k : -k);
                    };
                    std::iota(order.begin(), order.end(), 0);
                    std::ranges::partial_sort(order, order.begin() + op.top_k, std::greater(), rank);
                    for (int64_t k = 0, at = to.start(line); k < op.top_k; ++k, at += to.inner) {
                      task[indices][at] = static_cast<float>(order[k]);
                      task[values][at] = scores[order[k] * from.inner];
                    }
                  }
                },
                2 * from.extent});
}

}  // namespace

void add_indexing_rules(Rules& rules) {
  rules.add(gather);
  rules.add(gather_gradient);
  rules.add(arg_max);
}

}  // namespace convoy::cpu
