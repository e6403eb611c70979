#include "data/images/framing.h"

#include <algorithm>
#include <cmath>

namespace convoy {
namespace {

constexpr double kMinArea = 0.08;
constexpr double kMaxRatio = 4.0 / 3;
constexpr int kAttempts = 10;

}  // namespace

Framing random_framing(const ImageHeader& image, int64_t side, const Random& random) {
  const auto axis = [&](int64_t start, int64_t extent) {
    return Framing::Axis{.source = {start, start + extent}, .resized = side, .kept = {0, side}};
  };
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const Random draws = random.fork(attempt);
    const double area = static_cast<double>(image.height * image.width) * std::lerp(kMinArea, 1.0, draws.uniform(0));
    const double ratio = std::pow(kMaxRatio, 2.0 * draws.uniform(1) - 1);
    const int64_t height = std::llrint(std::sqrt(area / ratio));
    const int64_t width = std::llrint(std::sqrt(area * ratio));
    if (height < 1 || height > image.height || width < 1 || width > image.width) continue;
    return {axis(static_cast<int64_t>(draws.below(2, image.height - height + 1)), height),
            axis(static_cast<int64_t>(draws.below(3, image.width - width + 1)), width)};
  }
  // A long, narrow image gives as much of its middle as the ratio allows.
  const auto middle = [&](int64_t extent, int64_t other) {
    const int64_t most = std::min<int64_t>(extent, std::llrint(static_cast<double>(other) * kMaxRatio));
    return axis((extent - most) / 2, most);
  };
  return {middle(image.height, image.width), middle(image.width, image.height)};
}

Framing central_framing(const ImageHeader& image, int64_t side) {
  const auto axis = [&](int64_t extent) {
    const int64_t resized = shorter_side_for(side) * extent / std::min(image.height, image.width);
    const int64_t start = std::llrint(static_cast<double>(resized - side) / 2);  // Halves go to even, as in Python.
    return Framing::Axis{.source = {0, extent}, .resized = resized, .kept = {start, start + side}};
  };
  return {axis(image.height), axis(image.width)};
}

}  // namespace convoy
