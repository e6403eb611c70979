#include "backend/cpu/kernels/pooling.h"
#include "backend/cpu/ops/rules.h"
#include "graph/ops/pooling.h"

namespace convoy::cpu {
namespace {

kernels::Pool pool_of(const Pooling& op, const Shape& x, const Shape& y) {
  return {Sliding::of(op.window_for(x), x, y), x[1], op.count_padding};
}

void pooling(Lowering& lowering, const Pooling& op) {
  const kernels::Pool pool = pool_of(op, lowering.input_shape(0), lowering.output_shape());
  const Slot x = lowering.input(0, Layout::channels_last);
  const Slot y = lowering.output(0, Layout::channels_last);
  const Slot choices = lowering.needs_output(1) ? lowering.opaque_output(1, pool.choice_floats()) : Slot{};
  const bool is_max = op.kind == Pooling::Kind::max;
  lowering.add({lowering.divide(pool.sliding.output_pixels(), pool.channels * pool.sliding.taps()),
                [=](const Task& task) {
                  is_max ? kernels::max_pool(pool, task[x], task[y], task[choices], task.items, task.scratch)
                         : kernels::average_pool(pool, task[x], task[y], task.items, task.scratch);
                },
                pool.scratch_floats()});
}

void pooling_gradient(Lowering& lowering, const PoolingGradient& op) {
  const kernels::Pool pool = pool_of(op.forward, op.input, lowering.input_shape(0));
  const Slot dy = lowering.input(0, Layout::channels_last);
  const Slot choices = lowering.input(1);
  const Slot dx = lowering.output(0, Layout::channels_last);
  lowering.add({lowering.divide(pool.sliding.input_pixels(), pool.channels),
                [=](const Task& task) {
                  kernels::pool_gradient(pool, task[dy], task[choices], task[dx], task.items, task.scratch);
                },
                pool.scratch_floats()});
}

}  // namespace

void add_pooling_rules(Rules& rules) {
  rules.add(pooling);
  rules.add(pooling_gradient);
}

}  // namespace convoy::cpu
