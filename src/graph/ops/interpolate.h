#pragma once

#include <array>
#include <vector>

#include "graph/op.h"
#include "graph/ops/axis_maps.h"

namespace convoy {

/// Resamples the spatial axes: to those of `like`, or else to `sizes`, or else to ⌊extent · scale⌋. As in PyTorch, an
/// axis that keeps its extent is left as it is, whatever its scale.
///
/// (x [N, C, spatial...], like or absent) → y
struct Interpolate {
  static constexpr std::string_view kName = "Interpolate";
  enum class Mode : uint8_t {
    nearest,
    linear,
    area,  ///< Adaptive average pooling: output o is the mean of inputs ⌊o · I / O⌋ up to ⌈(o + 1) · I / O⌉.
  };
  /// Where output o of O lies among the I inputs, with s the scale, or O / I if there is none. These are ONNX's.
  enum class Coordinates : uint8_t {
    half_pixel,          ///< (o + ½) / s - ½
    pytorch_half_pixel,  ///< The same, but 0 if O is 1.
    align_corners,       ///< o · (I - 1) / (O - 1)
    asymmetric,          ///< o / s
  };
  /// Which input is the nearest.
  enum class Rounding : uint8_t { round_prefer_floor, round_prefer_ceil, floor, ceil };

  Mode mode = Mode::nearest;
  Coordinates coordinates = Coordinates::half_pixel;
  Rounding rounding = Rounding::round_prefer_floor;
  std::vector<float> scales;  ///< One for each spatial axis, or none.
  std::vector<int64_t> sizes;

  AxisMaps maps(const Shape& x, const Shape& y) const;
  Shapes infer(const InputShapes& in) const;
  void differentiate(Backward& backward) const;
  void fields(auto&& visit) {
    visit("mode", mode);
    visit("coordinates", coordinates);
    visit("rounding", rounding);
    visit("scales", scales);
    visit("sizes", sizes);
  }
};

constexpr auto names_of(Interpolate::Mode /*tag*/) {
  return std::to_array<std::string_view>({"nearest", "linear", "area"});
}
constexpr auto names_of(Interpolate::Coordinates /*tag*/) {
  return std::to_array<std::string_view>({"half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"});
}
constexpr auto names_of(Interpolate::Rounding /*tag*/) {
  return std::to_array<std::string_view>({"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"});
}

}  // namespace convoy
