#include <algorithm>
#include <cmath>
#include <numeric>

#include "backend/cpu/kernels/update.h"
#include "backend/cpu/ops/rules.h"
#include "backend/cpu/pages.h"

namespace convoy::cpu {
namespace {

/// The whole cache lines of a tensor that fall to a task.
Range elements_of(const Task& task, int64_t count) {
  return {task.items.begin * kLineFloats, std::min(task.items.end * kLineFloats, count)};
}

Division divide_lines(const Lowering& lowering, int64_t count) {
  return lowering.divide(ceil_div(count, kLineFloats), kLineFloats);
}

void update(Lowering& lowering, const Update& op) {
  // The outputs are assigned to the variables that the inputs come from, so each pair is one slot.
  const Slot weight = lowering.output(0);
  const Slot first = lowering.output(1);
  const Slot second = lowering.output_if_needed(2);
  const Slot gradient = lowering.input(Update::kGradient);
  const Slot rate = lowering.input(Update::kRate);
  const Slot clip = lowering.input(Update::kClip);
  const int64_t count = lowering.output_shape().elements();
  lowering.add({divide_lines(lowering, count), [=](const Task& task) {
                  const Range range = elements_of(task, count);
                  kernels::update(op, {.weight = task[weight] + range.begin,
                                       .gradient = task[gradient] + range.begin,
                                       .first_history = task[first] + range.begin,
                                       .second_history = second ? task[second] + range.begin : nullptr,
                                       .count = range.size(),
                                       .rate = *task[rate],
                                       .clip = clip ? *task[clip] : 1,
                                       .iteration = task.run.iteration});
                }});
}

void clip_factor(Lowering& lowering, const ClipFactor& op) {
  const auto inputs = static_cast<int>(lowering.node().inputs.size());
  int64_t tasks = 0;
  for (int i = 0; i < inputs; ++i) tasks += divide_lines(lowering, lowering.input_shape(i).elements()).tasks();
  const Slot partials = lowering.temporary(2 * tasks);
  const auto sums = [partials](const Task& task) { return reinterpret_cast<double*>(task[partials]); };

  int64_t first = 0;
  for (int i = 0; i < inputs; ++i) {
    const Slot gradient = lowering.input(i);
    const int64_t count = lowering.input_shape(i).elements();
    const Division division = divide_lines(lowering, count);
    lowering.add({division, [=](const Task& task) {
                    const Range range = elements_of(task, count);
                    kernels::sum_of_squares(task[gradient] + range.begin, range.size(),
                                            sums(task) + first + task.index);
                  }});
    first += division.tasks();
  }
  lowering.add_serial([=, factor = lowering.output()](const Task& task) {
    const double norm = std::sqrt(std::accumulate(sums(task), sums(task) + tasks, 0.0));
    *task[factor] = norm > op.limit ? static_cast<float>(op.limit / norm) : 1;
  });
}

}  // namespace

void add_update_rules(Rules& rules) {
  rules.add(update);
  rules.add(clip_factor);
}

}  // namespace convoy::cpu
