#include "graph/ops/dropout.h"
#include "backend/cpu/ops/rules.h"

namespace convoy::cpu {
namespace {

void dropout(Lowering& lowering, const Dropout& op) {
  const Shape shape = lowering.input_shape(0);
  const Layout layout = lowering.preferred_layout();
  const Slot x = lowering.input(0, layout);
  const Slot y = lowering.output_over(0, 0, layout);
  // A sample is `rows` rows of `width` in memory, and element (row, i) has the row-major index row + i · rows.
  const int64_t width = layout == Layout::channels_last ? channels_of(shape) : shape.elements(1);
  const int64_t rows = shape.elements(1) / width;
  lowering.add({lowering.divide(shape[0] * rows, 4 * width), [=](const Task& task) {
                  const Random masks = op.masks(task.run.seed);
                  const float kept = 1 / (1 - op.ratio);
                  for (int64_t row = task.items.begin; row < task.items.end; ++row) {
                    const Random mask = masks.fork(task.run.first_sample + row / rows);
                    const float* from = task[x] + row * width;
                    float* to = task[y] + row * width;
                    for (int64_t i = 0, index = row % rows; i < width; ++i, index += rows) {
                      to[i] = from[i] * kept * static_cast<float>(mask.uniform(index) >= op.ratio);
                    }
                  }
                }});
}

}  // namespace

void add_dropout_rules(Rules& rules) { rules.add(dropout); }

}  // namespace convoy::cpu
