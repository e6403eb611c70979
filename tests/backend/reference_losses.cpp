#include <algorithm>
#include <cmath>

#include "backend/twin.h"
#include "graph/ops/average.h"
#include "graph/ops/classification.h"
#include "graph/ops/distance.h"
#include "graph/ops/sigmoid_loss.h"
#include "graph/ops/softmax.h"

namespace convoy::test {
namespace {

Array softmax(const Array& x, int axis) {
  Array y = x;
  const int64_t step = x.shape.elements(axis + 1);
  for (int64_t i = 0; i < x.size(); ++i) {
    double total = 0;
    for (int64_t k = 0; k < x.shape[axis]; ++k) total += std::exp(x[i + (k - x.along(axis, i)) * step] - x[i]);
    y[i] = 1 / total;
  }
  return y;
}

void compute(const Softmax& op, Call& c) { c.out[0] = softmax(c.in[0], c.in[0].shape.resolve_axis(op.axis)); }

/// Calls visit(index of the label's score, step to the next class's) for the labels that count, and counts them.
double for_each_label(const auto& op, const Call& c, auto visit) {
  const int axis = c.in[0].shape.resolve_axis(op.axis);
  const int64_t inner = c.in[0].shape.elements(axis + 1);
  double count = 0;
  for (int64_t i = 0; i < c.in[1].size(); ++i) {
    const auto label = static_cast<int64_t>(c.in[1][i]);
    if (label == op.ignore_label) continue;
    visit((i / inner * c.in[0].shape[axis] + label) * inner + i % inner, inner);
    ++count;
  }
  return count;
}

void compute(const SoftmaxLoss& op, Call& c) {
  const int axis = c.in[0].shape.resolve_axis(op.axis);
  const Array p = softmax(c.in[0], axis);
  double total = 0;
  double count = 0;
  for_each_label(op, c, [&](int64_t i, int64_t step) {
    const int64_t classes = p.shape[axis];
    const int64_t label = p.along(axis, i);
    for (int64_t k = 0; k < classes; ++k) {
      const double weight = c.in[2] ? c.in[2][k] : 1;
      const double target = (k == label ? 1.0 - op.smoothing : 0) + op.smoothing / static_cast<double>(classes);
      if (target != 0) total -= weight * target * std::log(p[i + (k - label) * step]);
      if (k == label) count += weight;
    }
  });
  if (op.normalization == SoftmaxLoss::Normalization::full) count = static_cast<double>(c.in[1].size());
  if (op.normalization == SoftmaxLoss::Normalization::batch) count = static_cast<double>(p.shape.elements(0, axis));
  if (op.normalization == SoftmaxLoss::Normalization::none) count = 1;
  c.out[0][0] = count == 0 ? 0 : total / count;
}

void compute(const Accuracy& op, Call& c) {
  const Array& x = c.in[0];
  const int axis = x.shape.resolve_axis(op.axis);
  double hits = 0;
  const double count = for_each_label(op, c, [&](int64_t i, int64_t step) {
    int64_t rivals = -1;
    for (int64_t k = 0; k < x.shape[axis]; ++k) rivals += x[i + (k - x.along(axis, i)) * step] >= x[i] ? 1 : 0;
    if (rivals < op.top_k) ++hits;
  });
  c.out[0][0] = hits / std::max(count, 1.0);
}

void compute(const DistanceLoss& op, Call& c) {
  const double power = op.distance == DistanceLoss::Distance::squared ? 2 : 1;
  const auto count = static_cast<double>(op.per_element ? c.in[0].size() : c.in[0].shape[0]);
  for (int64_t i = 0; i < c.in[0].size(); ++i) {
    c.out[0][0] += op.factor * std::pow(std::abs(c.in[0][i] - c.in[1][i]), power) / count;
  }
}

void compute(const SigmoidLoss& op, Call& c) {
  const Array& x = c.in[0];
  double total = 0;
  double count = 0;
  for (int64_t i = 0; i < x.size(); ++i) {
    if (op.ignore_label && c.in[1][i] == static_cast<double>(*op.ignore_label)) continue;
    const double target = (1.0 - op.smoothing) * c.in[1][i] + op.smoothing / 2.0;
    const double weight = c.in[2] ? c.in[2][x.along(1, i)] : 1;
    total += weight * target * std::log(1 + std::exp(-x[i])) + (1 - target) * std::log(1 + std::exp(x[i]));
    ++count;
  }
  if (op.normalization == SigmoidLoss::Normalization::full) count = static_cast<double>(x.size());
  if (op.normalization == SigmoidLoss::Normalization::batch) count = static_cast<double>(x.shape[0]);
  if (op.normalization == SigmoidLoss::Normalization::none) count = 1;
  c.out[0][0] = total / std::max(count, 1.0);
}

void compute(const OneHot& op, Call& c) {
  for_each_label(op, c, [&](int64_t i, int64_t /*step*/) { c.out[0][i] = 1; });
}

void compute(const Average& /*op*/, Call& c) {
  const double count = c.in[Average::kCount][0];
  c.out[0][0] = c.in[Average::kTotal][0] / (count == 0 ? 1 : count);
}

}  // namespace

bool compute_loss(const Op& op, Call& call) {
  return dispatch<Accuracy, Average, DistanceLoss, OneHot, SigmoidLoss, Softmax, SoftmaxLoss>(
      op, [&](const auto& known) { compute(known, call); });
}

}  // namespace convoy::test
