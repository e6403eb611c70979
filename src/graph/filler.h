#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "core/random.h"
#include "core/tensor.h"

namespace convoy {

/// How a variable gets its first values: Caffe's fillers. For weights [outputs, inputs, kernel...], the fan-in is
/// inputs · kernel and the fan-out is outputs · kernel.
struct Filler {
  enum class Kind : uint8_t {
    constant,           ///< `value`
    uniform,            ///< in [min, max]
    gaussian,           ///< N(mean, deviation²); with `sparse` ≥ 0, each is kept with probability sparse / outputs
    xavier,             ///< uniform in ±√(3 / fan)
    msra,               ///< N(0, 2 / fan)
    positive_unitball,  ///< uniform in [0, 1], then each output's weights are scaled to sum to 1
    bilinear,           ///< the kernel of linear interpolation, over every axis after the second
  };
  enum class Fan : uint8_t { in, out, average };

  Kind kind = Kind::constant;
  float value = 0;
  float min = 0;
  float max = 1;
  float mean = 0;
  float deviation = 1;
  int64_t sparse = -1;
  Fan fan = Fan::in;

  /// Throws an InputError if the attributes make no sense, or not for this shape.
  void check(const Shape& shape) const;
  Tensor fill(const Shape& shape, const Random& random) const;
  /// The elements from `first` on, of a shape that has passed check().
  void fill_part(const Shape& shape, const Random& random, int64_t first, std::span<float> part) const;

  void fields(auto&& visit) {
    visit("kind", kind);
    visit("value", value);
    visit("min", min);
    visit("max", max);
    visit("mean", mean);
    visit("deviation", deviation);
    visit("sparse", sparse);
    visit("fan", fan);
  }
};

constexpr auto names_of(Filler::Kind /*tag*/) {
  return std::to_array<std::string_view>(
      {"constant", "uniform", "gaussian", "xavier", "msra", "positive_unitball", "bilinear"});
}
constexpr auto names_of(Filler::Fan /*tag*/) { return std::to_array<std::string_view>({"in", "out", "average"}); }

}  // namespace convoy
