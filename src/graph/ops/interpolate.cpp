#include "graph/ops/interpolate.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "graph/backward.h"

namespace convoy {
namespace {

/// One spatial axis. The scale is a fraction, so that a position that should be whole is.
struct Stretch {
  int64_t inputs;
  int64_t outputs;
  double numerator;
  double denominator;

  double position(Interpolate::Coordinates coordinates, int64_t output) const {
    using enum Interpolate::Coordinates;
    const auto o = static_cast<double>(output);
    const auto last = static_cast<double>(inputs - 1);
    if (outputs == 1 && coordinates != half_pixel) return 0;
    if (coordinates == align_corners) return o * last / static_cast<double>(outputs - 1);
    const double centre = coordinates == asymmetric ? 0 : 0.5;
    // In float, 11 / 1.1 is 10, as the scale's author meant.
    const double unscaled = static_cast<float>((o + centre) * denominator / numerator);
    return std::clamp(unscaled - centre, 0.0, last);
  }
};

int64_t nearest(Interpolate::Rounding rounding, double position) {
  using enum Interpolate::Rounding;
  if (rounding == round_prefer_floor) position -= 0.5;
  if (rounding == round_prefer_ceil) position += 0.5;
  const bool up = rounding == ceil || rounding == round_prefer_floor;
  return static_cast<int64_t>(up ? std::ceil(position) : std::floor(position));
}

AxisMap map_of(const Interpolate& op, const Stretch& axis) {
  if (axis.inputs == axis.outputs) return {axis.inputs, axis.outputs};
  if (op.mode == Interpolate::Mode::nearest) {
    return AxisMap::picking(axis.inputs, axis.outputs,
                            [&](int64_t to) { return nearest(op.rounding, axis.position(op.coordinates, to)); });
  }
  std::vector<AxisMap::Tap> taps;
  for (int64_t to = 0; to < axis.outputs; ++to) {
    if (op.mode == Interpolate::Mode::area) {
      const int64_t first = to * axis.inputs / axis.outputs;
      const int64_t end = ceil_div((to + 1) * axis.inputs, axis.outputs);
      for (int64_t from = first; from < end; ++from) taps.push_back({to, from, 1 / static_cast<float>(end - first)});
    } else {
      const double position = axis.position(op.coordinates, to);
      const auto below = static_cast<int64_t>(position);
      const auto beyond = static_cast<float>(position - std::floor(position));
      taps.push_back({to, below, 1 - beyond});
      if (beyond > 0) taps.push_back({to, below + 1, beyond});
    }
  }
  return {axis.inputs, axis.outputs, std::move(taps)};
}

}  // namespace

AxisMaps Interpolate::maps(const Shape& x, const Shape& y) const {
  AxisMaps result{{{x[0], x[0]}, {x[1], x[1]}}};
  for (int axis = 2; axis < x.rank(); ++axis) {
    result.axes.push_back(map_of(
        *this, scales.empty() ? Stretch{x[axis], y[axis], static_cast<double>(y[axis]), static_cast<double>(x[axis])}
                              : Stretch{x[axis], y[axis], scales[axis - 2], 1}));
  }
  return result;
}

Shapes Interpolate::infer(const InputShapes& in) const {
  in.expect_count(1, 2);
  const Shape& x = in[0];
  if (x.rank() < 3) throw InputError("its input {} should be a batch, channels and spatial axes", x);
  if (int{in.has(1)} + int{!sizes.empty()} + int{!scales.empty()} != 1) {
    throw InputError("it needs exactly one of scales, sizes and an input to take the sizes from");
  }
  std::vector<int64_t> extents = in.has(1) ? in[1].slice(2).dims() : sizes;
  if (const auto given = std::ssize(extents) + std::ssize(scales); given != x.rank() - 2) {
    throw InputError("it resizes {} spatial axes, but its input {} has {}", given, x, x.rank() - 2);
  }
  for (int axis = 2; const float scale : scales) {
    const float extent = static_cast<float>(x[axis++]) * scale;
    if (!(extent >= 1 && extent <= 0x1p40F)) throw InputError("scale {} does not suit its input {}", scale, x);
    extents.push_back(static_cast<int64_t>(extent));
  }
  const Shape y = x.slice(0, 2) + Shape(std::move(extents));
  if (y.elements() == 0) throw InputError("it would have the empty shape {}", y);
  return {AxisMaps::within_limit(y)};
}

void Interpolate::differentiate(Backward& backward) const {
  maps(backward.shape(backward.input(0)), backward.shape(backward.output())).differentiate(backward);
}

}  // namespace convoy
