#include <algorithm>
#include <cmath>
#include <numeric>

#include "backend/cpu/ops/rules.h"
#include "graph/ops/average.h"
#include "graph/ops/sigmoid_loss.h"

namespace convoy::cpu {
namespace {

constexpr int64_t kCost = 32;

/// The operands that the loss and its gradient share, all plain.
struct Terms {
  Slot scores;
  Slot targets;
  Slot weights;
  AxisView view;
  std::optional<int64_t> ignore_label;
  float smoothing;

  static Terms of(Lowering& lowering, const SigmoidLoss& op, int scores, int weights) {
    const Shape shape = lowering.input_shape(scores);
    return {lowering.input(scores),  lowering.input(scores + 1),
            lowering.input(weights), {shape[0], channels_of(shape), shape.elements(2)},
            op.ignore_label,         op.smoothing};
  }
  int64_t size() const { return view.lines() * view.extent; }
  bool ignores(const Task& task, int64_t i) const {
    return ignore_label && task[targets][i] == static_cast<float>(*ignore_label);
  }
  /// The factors of -log p and of -log(1 - p).
  std::pair<float, float> factors(const Task& task, int64_t i) const {
    const float target = task[targets][i] + smoothing * (0.5F - task[targets][i]);
    return {weights ? target * task[weights][i / view.inner % view.extent] : target, 1 - target};
  }
};

void sigmoid_loss(Lowering& lowering, const SigmoidLoss& op) {
  const Terms terms = Terms::of(lowering, op, 0, 2);
  const Division division = lowering.divide(terms.size(), kCost);
  const Slot totals = lowering.temporary(division.tasks());
  const Slot counts = lowering.temporary(division.tasks());
  lowering.add({division, [=](const Task& task) {
                  double total = 0;
                  int64_t valid = 0;
                  for (int64_t i = task.items.begin; i < task.items.end; ++i) {
                    if (terms.ignores(task, i)) continue;
                    const float x = task[terms.scores][i];
                    const auto [positive, negative] = terms.factors(task, i);
                    total +=
                        (positive + negative) * std::log1p(std::exp(-std::abs(x))) + (x > 0 ? negative : -positive) * x;
                    ++valid;
                  }
                  task[totals][task.index] = static_cast<float>(total);
                  task[counts][task.index] = static_cast<float>(valid);
                }});
  const Slot loss = lowering.output(0);
  const Slot count = lowering.output(1);
  lowering.add_serial([=](const Task& task) {
    using enum SigmoidLoss::Normalization;
    const auto sum_of = [&](Slot parts) { return std::accumulate(task[parts], task[parts] + division.tasks(), 0.0); };
    const int64_t fixed = op.normalization == full ? terms.size() : op.normalization == batch ? terms.view.outer : 1;
    *task[count] = op.normalization == valid ? static_cast<float>(sum_of(counts)) : static_cast<float>(fixed);
    *task[loss] = static_cast<float>(sum_of(totals) / divisor_for(*task[count]));
  });
}

void sigmoid_loss_gradient(Lowering& lowering, const SigmoidLossGradient& op) {
  const Terms terms = Terms::of(lowering, op.forward, 1, 4);
  const Slot dloss = lowering.input(0);
  const Slot count = lowering.input(3);
  const Slot dscores = lowering.output_over(0, 1, Layout::plain);
  lowering.add({lowering.divide(terms.size(), kCost), [=](const Task& task) {
                  const float weight = *task[dloss] / divisor_for(*task[count]);
                  for (int64_t i = task.items.begin; i < task.items.end; ++i) {
                    const float p = 1 / (1 + std::exp(-task[terms.scores][i]));
                    const auto [positive, negative] = terms.factors(task, i);
                    task[dscores][i] = terms.ignores(task, i) ? 0 : weight * (negative * p - positive * (1 - p));
                  }
                }});
}

}  // namespace

void add_sigmoid_loss_rules(Rules& rules) {
  rules.add(sigmoid_loss);
  rules.add(sigmoid_loss_gradient);
}

}  // namespace convoy::cpu
