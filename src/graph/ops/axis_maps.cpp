#include "graph/ops/axis_maps.h"

#include <algorithm>
#include <utility>

#include "core/error.h"
#include "graph/backward.h"

namespace convoy {

Shape AxisMaps::within_limit(const Shape& y) {
  if (std::ranges::any_of(y.dims(), [](int64_t extent) { return extent > (1 << 24); })) {
    throw InputError("its result {} is beyond the limit of 2^24 elements along an axis", y);
  }
  return y;
}

AxisMaps AxisMaps::transposed() const {
  AxisMaps result{axes};
  for (AxisMap& map : result.axes) {
    std::swap(map.inputs, map.outputs);
    if (!map.taps) continue;
    for (AxisMap::Tap& tap : *map.taps) std::swap(tap.to, tap.from);
    std::ranges::stable_sort(*map.taps, {}, &AxisMap::Tap::to);
  }
  return result;
}

Shapes AxisMaps::infer(const InputShapes& /*in*/) const {
  std::vector<int64_t> dims(axes.size());
  std::ranges::transform(axes, dims.begin(), &AxisMap::outputs);
  return {Shape(std::move(dims))};
}

void AxisMaps::differentiate(Backward& backward) const {
  backward.give(0, backward.add(transposed(), {backward.gradient()}));
}

}  // namespace convoy
