#include "backend/cpu/kernels/layer_norm.h"
#include "backend/cpu/ops/reductions.h"
#include "backend/cpu/ops/rules.h"
#include "graph/ops/normalization.h"

namespace convoy::cpu {
namespace {

/// The operands that the op and its gradient share.
struct Normalization {
  Slot x;
  Slot statistics;
  Slot scale;
  int64_t columns;

  kernels::NormalizedRows rows_of(const Task& task) const {
    const int64_t first = task.items.begin;
    return {task[x] + first * columns, task[statistics] + 2 * first, task[scale], task.items.size(), columns};
  }
};

void layer_norm(Lowering& lowering, const LayerNorm& op) {
  const int64_t rows = lowering.output_shape(1)[0];
  const int64_t columns = lowering.output_shape().elements() / rows;
  const Normalization operands{lowering.input(0), lowering.output(1), lowering.input(1), columns};
  const Slot shift = lowering.input(2);
  const Slot y = lowering.output_over(0, 0, Layout::plain);
  lowering.add({lowering.divide(rows, 2 * columns), [=](const Task& task) {
                  kernels::layer_norm(operands.rows_of(task), op.epsilon, task[shift],
                                      task[y] + task.items.begin * columns);
                }});
}

void layer_norm_gradient(Lowering& lowering, const LayerNormGradient& /*op*/) {
  const int64_t columns = lowering.output_shape(1).elements();
  const Normalization operands{lowering.input(1), lowering.input(2), lowering.input(3), columns};
  const Slot dy = lowering.input(0);
  const Slot dx = lowering.output_over(0, 0, Layout::plain);
  const Division division = lowering.divide(lowering.input_shape(2)[0], 4 * columns);
  const TaskRows sums = TaskRows::allocate(lowering, division, 2, columns);
  lowering.add({division, [=](const Task& task) {
                  const int64_t at = task.items.begin * columns;
                  kernels::layer_norm_gradient(operands.rows_of(task), task[dy] + at, task[dx] + at, sums.begin(task));
                }});
  sums.merge_sums(lowering, lowering.output_if_needed(1), lowering.output_if_needed(2));
}

}  // namespace

void add_layer_norm_rules(Rules& rules) {
  rules.add(layer_norm);
  rules.add(layer_norm_gradient);
}

}  // namespace convoy::cpu
