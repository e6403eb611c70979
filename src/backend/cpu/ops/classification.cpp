#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numeric>

#include "backend/cpu/kernels/unary.h"
#include "backend/cpu/ops/rules.h"
#include "backend/refusals.h"
#include "graph/labels.h"
#include "graph/ops/average.h"
#include "graph/ops/classification.h"
#include "graph/ops/softmax.h"

namespace convoy::cpu {
namespace {

/// The scores of one position, which lie `step` apart.
struct Line {
  float* first;
  int64_t step;
  int64_t size;

  float& operator[](int64_t index) const { return first[index * step]; }
};

/// The lines along one axis of a node's input, and of other tensors of its shape. They are in the row-major order of
/// the other axes, as labels are; so only the channels can be the axis of a channels-last tensor.
struct Lines {
  Layout layout;
  AxisView view;

  static Lines of(const Lowering& lowering, int input, int64_t axis) {
    const Shape shape = lowering.input_shape(input);
    const int along = shape.resolve_axis(axis);
    const Layout layout = along == 1 ? lowering.preferred_layout() : Layout::plain;
    return {layout, view_around(shape, layout, along)};
  }
  Line at(float* tensor, int64_t index) const {
    return {tensor + (view.inner == 1 ? index * view.extent : view.start(index)), view.inner, view.extent};
  }
  Division divide(const Lowering& lowering) const { return lowering.divide(view.lines(), 16 * view.extent); }
  /// Of the lines that are exponentiated at once, in a thread's scratch: so even short ones fill the vectors.
  int64_t block() const { return ceil_div(1024, view.extent); }
  int64_t scratch_floats() const { return block() * (view.extent + 1); }
};

/// One line's softmax: powers[c] / total, where powers[c] = exp(x[c] - top).
struct Exponentials {
  const float* powers;
  float total;
  float top;

  void store(float factor, Line y) const {
    const float scale = factor / total;
    for (int64_t c = 0; c < y.size; ++c) y[c] = powers[c] * scale;
  }
};

/// Calls visit(index, its exponentials) for each of a task's lines, which it may then overwrite.
void for_each_softmax(const Task& task, const Lines& lines, Slot scores, auto visit) {
  const int64_t classes = lines.view.extent;
  float* const tops = task.scratch;
  float* const powers = tops + lines.block();
  for_each_block(task.items, lines.block(), [&](Range block) {
    for (int64_t i = 0; i < block.size(); ++i) {
      const Line x = lines.at(task[scores], block.begin + i);
      float top = x[0];
      for (int64_t c = 1; c < classes; ++c) top = std::max(top, x[c]);
      for (int64_t c = 0; c < classes; ++c) powers[i * classes + c] = x[c] - top;
      tops[i] = top;
    }
    kernels::unary({Unary::Kind::exp}, powers, powers, block.size() * classes);
    for (int64_t i = 0; i < block.size(); ++i) {
      const float* own = powers + i * classes;
      visit(block.begin + i, Exponentials{own, std::accumulate(own, own + classes, 0.0F), tops[i]});
    }
  });
}

void softmax(Lowering& lowering, const Softmax& op) {
  const Lines lines = Lines::of(lowering, 0, op.axis);
  const Slot x = lowering.input(0, lines.layout);
  const Slot y = lowering.output_over(0, 0, lines.layout);
  lowering.add({lines.divide(lowering),
                [=](const Task& task) {
                  for_each_softmax(task, lines, x,
                                   [&](int64_t i, const Exponentials& p) { p.store(1, lines.at(task[y], i)); });
                },
                lines.scratch_floats()});
}

void softmax_gradient(Lowering& lowering, const SoftmaxGradient& op) {
  const Lines lines = Lines::of(lowering, 0, op.axis);
  const Slot dy = lowering.input(0, lines.layout);
  const Slot y = lowering.input(1, lines.layout);
  const Slot dx = lowering.output_over(0, 0, lines.layout);
  lowering.add({lines.divide(lowering), [=](const Task& task) {
                  for (int64_t i = task.items.begin; i < task.items.end; ++i) {
                    const Line arriving = lines.at(task[dy], i);
                    const Line p = lines.at(task[y], i);
                    const Line leaving = lines.at(task[dx], i);
                    float mean = 0;
                    for (int64_t c = 0; c < p.size; ++c) mean += arriving[c] * p[c];
                    for (int64_t c = 0; c < p.size; ++c) leaving[c] = p[c] * (arriving[c] - mean);
                  }
                }});
}

void check(const LabelUse& use, float label) {
  if (!use.accepts(label)) refuse_index(use.origin, "label", label, use.classes);
}

/// Of a label that is not ignored. There may be no weights.
float weight_of(const float* weights, int64_t label) { return weights != nullptr ? weights[label] : 1; }

/// Adds the steps of an op that sums score(line, its exponentials, label, the classes' weights or null) over the labels
/// that are not ignored, and divides by the sum of their weights. `divisor` replaces that, if it is given.
void add_mean_score(Lowering& lowering, int64_t axis, std::optional<int64_t> ignore_label,
                    std::optional<int64_t> divisor, auto score) {
  const Lines lines = Lines::of(lowering, 0, axis);
  const LabelUse use{.classes = lines.view.extent, .ignore_label = ignore_label, .origin = lowering.node().origin};
  const Slot scores = lowering.input(0, lines.layout);
  const Slot labels = lowering.input(1);
  const Slot weights = lowering.input(2);
  const Slot mean = lowering.output(0);
  const Slot count = lowering.output(1);

  lowering.add_serial([=](const Task& task) {
    double valid = 0;
    for (const float label : std::span(task[labels], lines.view.lines())) {
      check(use, label);
      if (!use.ignores(label)) valid += weight_of(task[weights], static_cast<int64_t>(label));
    }
    *task[count] = divisor ? static_cast<float>(*divisor) : static_cast<float>(valid);
  });
  const Division division = lines.divide(lowering);
  const Slot partials = lowering.temporary(division.tasks());
  lowering.add({division,
                [=](const Task& task) {
                  double total = 0;
                  for_each_softmax(task, lines, scores, [&](int64_t i, const Exponentials& p) {
                    const float label = task[labels][i];
                    if (use.ignores(label)) return;
                    total += score(lines.at(task[scores], i), p, static_cast<int64_t>(label), task[weights]);
                  });
                  task[partials][task.index] = static_cast<float>(total);
                },
                lines.scratch_floats()});
  lowering.add_serial([=](const Task& task) {
    const double total = std::accumulate(task[partials], task[partials] + division.tasks(), 0.0);
    *task[mean] = static_cast<float>(total / divisor_for(*task[count]));
  });
}

std::optional<int64_t> fixed_count(const SoftmaxLoss& op, const Shape& scores) {
  const int axis = scores.resolve_axis(op.axis);
  switch (op.normalization) {
    case SoftmaxLoss::Normalization::full:
      return scores.elements() / scores[axis];
    case SoftmaxLoss::Normalization::batch:
      return scores.elements(0, axis);
    case SoftmaxLoss::Normalization::none:
      return 1;
    case SoftmaxLoss::Normalization::valid:
      break;
  }
  return std::nullopt;
}

void softmax_loss(Lowering& lowering, const SoftmaxLoss& op) {
  const auto score = [smoothing = op.smoothing](Line x, const Exponentials& p, int64_t label, const float* weights) {
    const float log_total = std::log(p.total);
    const auto term = [&](int64_t c) {
      return weight_of(weights, c) * std::min(log_total + (p.top - x[c]), -std::log(FLT_MIN));  // Keeps a NaN.
    };
    if (smoothing == 0) return term(label);
    double all = 0;
    for (int64_t c = 0; c < x.size; ++c) all += term(c);
    return std::lerp(term(label), static_cast<float>(all / static_cast<double>(x.size)), smoothing);
  };
  add_mean_score(lowering, op.axis, op.ignore_label, fixed_count(op, lowering.input_shape(0)), score);
}

void softmax_loss_gradient(Lowering& lowering, const SoftmaxLossGradient& gradient) {
  const Lines lines = Lines::of(lowering, 1, gradient.forward.axis);
  const LabelUse use{.ignore_label = gradient.forward.ignore_label};
  const float smoothing = gradient.forward.smoothing;
  const Slot dloss = lowering.input(0);
  const Slot scores = lowering.input(1, lines.layout);
  const Slot labels = lowering.input(2);
  const Slot count = lowering.input(3);
  const Slot weights = lowering.input(4);
  const Slot dscores = lowering.output_over(0, 1, lines.layout);
  lowering.add({lines.divide(lowering),
                [=](const Task& task) {
                  const int64_t classes = lines.view.extent;
                  const float factor = *task[dloss] / divisor_for(*task[count]);
                  // Each class gets `spread` times its weight as a target, beside what the label's own class gets.
                  const float spread = factor * smoothing / static_cast<float>(classes);
                  float all_spread = 0;
                  for (int64_t c = 0; c < classes && smoothing != 0; ++c)
                    all_spread += spread * weight_of(task[weights], c);
                  for_each_softmax(task, lines, scores, [&](int64_t i, const Exponentials& p) {
                    const Line dx = lines.at(task[dscores], i);
                    if (use.ignores(task[labels][i])) return p.store(0, dx);
                    const auto label = static_cast<int64_t>(task[labels][i]);
                    const float own = factor * (1 - smoothing) * weight_of(task[weights], label);
                    p.store(own + all_spread, dx);
                    dx[label] -= own;
                    for (int64_t c = 0; c < classes && smoothing != 0; ++c)
                      dx[c] -= spread * weight_of(task[weights], c);
                  });
                },
                lines.scratch_floats()});
}

void accuracy(Lowering& lowering, const Accuracy& op) {
  add_mean_score(lowering, op.axis, op.ignore_label, std::nullopt,
                 [top_k = op.top_k](Line x, const Exponentials& /*p*/, int64_t label, const float* /*weights*/) {
                   int64_t beaten = 0;
                   for (int64_t c = 0; c < x.size; ++c) beaten += x[c] < x[label] ? 1 : 0;
                   return x.size - beaten <= top_k ? 1.0F : 0.0F;
                 });
}

void one_hot(Lowering& lowering, const OneHot& op) {
  const Lines lines = Lines::of(lowering, 0, op.axis);
  const LabelUse use{.classes = lines.view.extent, .ignore_label = op.ignore_label, .origin = lowering.node().origin};
  const Slot labels = lowering.input(1);
  const Slot y = lowering.output(0, lines.layout);
  lowering.add_serial([=](const Task& task) {
    std::fill_n(task[y], lines.view.lines() * use.classes, 0);
    for (int64_t i = 0; i < lines.view.lines(); ++i) {
      const float label = task[labels][i];
      check(use, label);
      if (!use.ignores(label)) lines.at(task[y], i)[static_cast<int64_t>(label)] = 1;
    }
  });
}

}  // namespace

void add_classification_rules(Rules& rules) {
  rules.add(softmax);
  rules.add(softmax_gradient);
  rules.add(softmax_loss);
  rules.add(softmax_loss_gradient);
  rules.add(accuracy);
  rules.add(one_hot);
}

}  // namespace convoy::cpu
