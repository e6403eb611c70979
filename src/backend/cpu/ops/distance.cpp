#include <cmath>
#include <numeric>

#include "backend/cpu/ops/rules.h"
#include "graph/ops/distance.h"

namespace convoy::cpu {
namespace {

/// The two sides are compared in row-major order, which only tensors of one shape keep in another layout.
Layout common_layout(const Lowering& lowering, int a, int b) {
  return lowering.input_shape(a) == lowering.input_shape(b) ? lowering.preferred_layout() : Layout::plain;
}

void distance_loss(Lowering& lowering, const DistanceLoss& op) {
  const Shape shape = lowering.input_shape(0);
  const Layout layout = common_layout(lowering, 0, 1);
  const Slot a = lowering.input(0, layout);
  const Slot b = lowering.input(1, layout);
  const Division division = lowering.divide(shape.elements(), 2);
  const Slot partials = lowering.temporary(division.tasks());
  lowering.add({division, [=](const Task& task) {
                  double total = 0;
                  for (int64_t i = task.items.begin; i < task.items.end; ++i) {
                    const float difference = task[a][i] - task[b][i];
                    total +=
                        op.distance == DistanceLoss::Distance::squared ? difference * difference : std::abs(difference);
                  }
                  task[partials][task.index] = static_cast<float>(total);
                }});
  const Slot loss = lowering.output(0);
  const Slot count = lowering.output(1);
  lowering.add_serial([=, divisor = static_cast<float>(op.count(shape))](const Task& task) {
    const double total = std::accumulate(task[partials], task[partials] + division.tasks(), 0.0);
    *task[loss] = op.factor * static_cast<float>(total) / divisor;
    *task[count] = divisor;
  });
}

void distance_loss_gradient(Lowering& lowering, const DistanceLossGradient& gradient) {
  const DistanceLoss op = gradient.forward;
  const Shape shape = lowering.input_shape(1);
  const Layout layout = common_layout(lowering, 1, 2);
  const Slot dloss = lowering.input(0);
  const Slot a = lowering.input(1, layout);
  const Slot b = lowering.input(2, layout);
  const Slot da = lowering.output_over(0, 1, layout);
  const float factor = op.factor / static_cast<float>(op.count(shape));
  lowering.add({lowering.divide(shape.elements(), 2), [=](const Task& task) {
                  const float weight = *task[dloss] * factor;
                  for (int64_t i = task.items.begin; i < task.items.end; ++i) {
                    const float difference = task[a][i] - task[b][i];
                    const float sign = difference == 0 ? 0 : std::copysign(1.0F, difference);
                    task[da][i] = weight * (op.distance == DistanceLoss::Distance::squared ? 2 * difference : sign);
                  }
                }});
}

}  // namespace

void add_distance_rules(Rules& rules) {
  rules.add(distance_loss);
  rules.add(distance_loss_gradient);
}

}  // namespace convoy::cpu
