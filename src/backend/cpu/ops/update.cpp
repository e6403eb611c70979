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

/// Adds the steps that sum the squares of some inputs. Returns what gives a later step their joint Euclidean norm.
auto add_norm(Lowering& lowering, Range inputs) {
  const auto elements = [&](int64_t i) { return lowering.input_shape(static_cast<int>(i)).elements(); };
  int64_t tasks = 0;
  for (int64_t i = inputs.begin; i < inputs.end; ++i) tasks += divide_lines(lowering, elements(i)).tasks();
  const Slot partials = lowering.temporary(2 * tasks);
  const auto sums = [partials](const Task& task) { return reinterpret_cast<double*>(task[partials]); };

  int64_t first = 0;
  for (int64_t i = inputs.begin; i < inputs.end; ++i) {
    const Slot input = lowering.input(static_cast<int>(i));
    const int64_t count = elements(i);
    const Division division = divide_lines(lowering, count);
    lowering.add({division, [=](const Task& task) {
                    const Range range = elements_of(task, count);
                    kernels::sum_of_squares(task[input] + range.begin, range.size(), sums(task) + first + task.index);
                  }});
    first += division.tasks();
  }
  return [=](const Task& task) { return std::sqrt(std::accumulate(sums(task), sums(task) + tasks, 0.0)); };
}

void clip_factor(Lowering& lowering, const ClipFactor& op) {
  const auto norm_of_all = add_norm(lowering, {0, std::ssize(lowering.node().inputs)});
  lowering.add_serial([=, factor = lowering.output()](const Task& task) {
    const double norm = norm_of_all(task);
    *task[factor] = norm > op.limit ? static_cast<float>(op.limit / norm) : 1;
  });
}

void trusted_rate(Lowering& lowering, const TrustedRate& op) {
  const auto weight_norm = add_norm(lowering, {Update::kWeight, Update::kWeight + 1});
  const auto gradient_norm = add_norm(lowering, {Update::kGradient, Update::kGradient + 1});
  const Slot rate = lowering.input(Update::kRate);
  const Slot clip = lowering.input(Update::kClip);
  lowering.add_serial([=, own = lowering.output()](const Task& task) {
    const float clipped = clip ? *task[clip] : 1;
    const double w = weight_norm(task);
    const double g = gradient_norm(task) * op.gradient_factor * clipped;
    const bool is_blind = !(w > 0 && g > 0);
    const auto t = static_cast<float>(is_blind ? 1 : op.trust.coefficient * w / (g + op.trust.decay * w));
    if (op.trust.policy == Trust::Policy::gradient) {
      *task[own] = clipped * (is_blind ? Trust::kBlindFactor : std::min(1.0F, t));
    } else {
      *task[own] = op.trust.policy == Trust::Policy::clip ? std::min(*task[rate], t) : *task[rate] * t;
    }
  });
}

}  // namespace

void add_update_rules(Rules& rules) {
  rules.add(update);
  rules.add(clip_factor);
  rules.add(trusted_rate);
}

}  // namespace convoy::cpu
