#include <algorithm>
#include <cmath>

#include "backend/twin.h"
#include "graph/ops/gather.h"
#include "graph/ops/interpolate.h"
#include "graph/ops/rearrange.h"
#include "graph/ops/reduce.h"

namespace convoy::test {
namespace {

/// y[position] = x[position, with source(axis, coordinate) along each axis], or `outside`.
void pick(Call& c, auto source, double outside = NAN) {
  const Array& x = c.in[0];
  Array& y = c.out[0];
  for (int64_t i = 0; i < y.size(); ++i) {
    std::vector<int64_t> at = y.position(i);
    bool inside = true;
    for (int axis = 0; axis < x.shape.rank(); ++axis) {
      at[axis] = source(axis, at[axis]);
      inside = inside && at[axis] >= 0 && at[axis] < x.shape[axis];
    }
    y[i] = inside ? x.at(at) : outside;
  }
}

void compute(const Transpose& op, Call& c) {
  Array& y = c.out[0];
  std::vector<int64_t> at(op.order.size());
  for (int64_t i = 0; i < y.size(); ++i) {
    for (int axis = 0; axis < y.shape.rank(); ++axis) at[op.order[axis]] = y.along(axis, i);
    y[i] = c.in[0].at(at);
  }
}

void compute(const Slice& op, Call& c) {
  const Shape& x = c.in[0].shape;
  pick(c, [&](int axis, int64_t at) {
    for (const Slice::Axis& part : op.axes) {
      if (x.resolve_axis(part.axis) != axis) continue;
      return std::clamp<int64_t>(part.begin < 0 ? part.begin + x[axis] : part.begin, 0, x[axis] - 1) + at * part.step;
    }
    return at;
  });
}

void compute(const Crop& op, Call& c) {
  const int first = c.in[0].shape.resolve_axis(op.axis);
  pick(c, [&](int axis, int64_t at) {
    return axis < first || op.offsets.empty() ? at : at + op.offsets[(axis - first) % op.offsets.size()];
  });
}

void compute(const Pad& op, Call& c) {
  const auto source = [&](int axis, int64_t at) {
    const int64_t extent = c.in[0].shape[axis];
    at -= op.before[axis];
    while (op.mode != Pad::Mode::constant && (at < 0 || at >= extent)) {
      if (op.mode == Pad::Mode::edge) at += at < 0 ? 1 : -1;
      if (op.mode == Pad::Mode::wrap) at += at < 0 ? extent : -extent;
      if (op.mode == Pad::Mode::reflect) at = at < 0 ? -at : 2 * (extent - 1) - at;
    }
    return at;
  };
  pick(c, source, op.value);
}

void compute(const Tile& /*op*/, Call& c) {
  pick(c, [&](int axis, int64_t at) { return at % c.in[0].shape[axis]; });
}

void compute(const Expand& /*op*/, Call& c) {
  for (int64_t i = 0; i < c.out[0].size(); ++i) c.out[0][i] = c.in[0].at(c.out[0].position(i));
}

void compute(const Gather& op, Call& c) {
  const Array& x = c.in[0];
  const int axis = x.shape.resolve_axis(op.axis);
  const int64_t inner = x.shape.elements(axis + 1);
  for (int64_t i = 0; i < c.out[0].size(); ++i) {
    const auto index = static_cast<int64_t>(c.in[1][i / inner % c.in[1].size()]);
    c.out[0][i] = x[(i / inner / c.in[1].size() * x.shape[axis] + index) * inner + i % inner];
  }
}

void compute(const ArgMax& op, Call& c) {
  const Array& x = c.in[0];
  const int axis = x.shape.resolve_axis(op.axis);
  for (int64_t i = 0; i < x.size(); ++i) {
    std::vector<int64_t> at = x.position(i);
    const int64_t own = at[axis];
    int64_t place = 0;
    for (at[axis] = 0; at[axis] < x.shape[axis]; ++at[axis]) {
      const bool wins_a_tie = op.last_wins ? at[axis] > own : at[axis] < own;
      if (x.at(at) > x[i] || (x.at(at) == x[i] && wins_a_tie)) ++place;
    }
    if (place >= op.top_k) continue;
    at[axis] = place;
    c.out[0][c.out[0].index(at)] = static_cast<double>(own);
    c.out[1][c.out[1].index(at)] = x[i];
  }
}

/// What input i of `inputs` gives to output o of `outputs`. The scale is 0 if the op has none.
double weight_of(const Interpolate& op, double i, double inputs, double o, double outputs, double scale) {
  if (inputs == outputs) return i == o ? 1 : 0;
  if (op.mode == Interpolate::Mode::area) {
    const double first = std::floor(o * inputs / outputs);
    const double end = std::ceil((o + 1) * inputs / outputs);
    return i >= first && i < end ? 1 / (end - first) : 0;
  }
  using enum Interpolate::Coordinates;
  const auto unscaled = [&](double length) { return scale > 0 ? length / scale : length * inputs / outputs; };
  double at = op.coordinates == asymmetric ? unscaled(o) : unscaled(o + 0.5) - 0.5;
  if (op.coordinates == align_corners) at = o * (inputs - 1) / std::max(outputs - 1, 1.0);
  if (op.coordinates == pytorch_half_pixel && outputs == 1) at = 0;
  const double distance = i - std::clamp(at, 0.0, inputs - 1);
  if (op.mode == Interpolate::Mode::linear) return std::max(0.0, 1 - std::abs(distance));
  using enum Interpolate::Rounding;
  if (op.rounding == floor) return distance > -1 && distance <= 0 ? 1 : 0;
  if (op.rounding == ceil) return distance >= 0 && distance < 1 ? 1 : 0;
  return std::abs(distance) < 0.5 || distance == (op.rounding == round_prefer_ceil ? 0.5 : -0.5) ? 1 : 0;
}

/// One axis after another.
void compute(const Interpolate& op, Call& c) {
  Array x = c.in[0];
  for (int axis = 2; axis < x.shape.rank(); ++axis) {
    const int64_t inputs = x.shape[axis];
    const int64_t outputs = c.out[0].shape[axis];
    const int64_t inner = x.shape.elements(axis + 1);
    Array y{x.shape.with(axis, outputs), Doubles(x.size() / inputs * outputs)};
    for (int64_t pair = 0; pair < inputs * outputs; ++pair) {
      const int64_t i = pair % inputs;
      const int64_t o = pair / inputs;
      const double weight = weight_of(op, static_cast<double>(i), static_cast<double>(inputs), static_cast<double>(o),
                                      static_cast<double>(outputs), op.scales.empty() ? 0 : op.scales[axis - 2]);
      for (int64_t line = 0; weight != 0 && line < x.size() / inputs; ++line) {
        y[(line / inner * outputs + o) * inner + line % inner] +=
            weight * x[(line / inner * inputs + i) * inner + line % inner];
      }
    }
    x = y;
  }
  c.out[0] = x;
}

}  // namespace

bool compute_rearrangement(const Op& op, Call& call) {
  return dispatch<ArgMax, Crop, Expand, Gather, Interpolate, Pad, Slice, Tile, Transpose>(
      op, [&](const auto& known) { compute(known, call); });
}

}  // namespace convoy::test
