#include "backend/cpu/kernels/unary.h"
#include "backend/cpu/ops/rules.h"

namespace convoy::cpu {
namespace {

/// An exponential takes about as long as moving this many floats through the caches.
constexpr int64_t kCost = 3;

void unary(Lowering& lowering, const Unary& op) {
  const Layout layout = lowering.preferred_layout();
  const Slot x = lowering.input(0, layout);
  const Slot y = lowering.output_over(0, 0, layout);
  lowering.add({lowering.divide(lowering.output_shape().elements(), kCost), [=](const Task& task) {
                  kernels::unary(op, task[x] + task.items.begin, task[y] + task.items.begin, task.items.size());
                }});
}

void unary_gradient(Lowering& lowering, const UnaryGradient& op) {
  const Layout layout = lowering.preferred_layout();
  const Slot dy = lowering.input(0, layout);
  const Slot x = lowering.input(1, layout);
  const Slot dx = lowering.output_over(0, 0, layout);
  lowering.add({lowering.divide(lowering.output_shape().elements(), kCost), [=](const Task& task) {
                  const int64_t at = task.items.begin;
                  kernels::unary_gradient(op.forward, task[dy] + at, task[x] + at, task[dx] + at, task.items.size());
                }});
}

}  // namespace

void add_unary_rules(Rules& rules) {
  rules.add(unary);
  rules.add(unary_gradient);
}

}  // namespace convoy::cpu
