#include "data/images/framing.h"

#include <algorithm>
#include <cmath>

namespace convoy {
namespace {

constexpr double kMinArea = 0.08;
constexpr double kMaxRatio = 4.0 / 3;
constexpr int kAttempts = 10;

}  // namespace

Framing random_framing(const ImageHeader& image, const Resize& resize, const Random& random) {
  const double aspect = static_cast<double>(resize.width) / static_cast<double>(resize.height);
  const auto axis = [&](int64_t start, int64_t extent, int64_t side) {
    return Framing::Axis{.source = {start, start + extent}, .resized = side, .kept = {0, side}};
  };
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const Random draws = random.fork(attempt);
    const double area = static_cast<double>(image.height * image.width) * std::lerp(kMinArea, 1.0, draws.uniform(0));
    const double ratio = aspect * std::pow(kMaxRatio, 2.0 * draws.uniform(1) - 1);
    const int64_t height = std::llrint(std::sqrt(area / ratio));
    const int64_t width = std::llrint(std::sqrt(area * ratio));
    if (height < 1 || height > image.height || width < 1 || width > image.width) continue;
    return {axis(static_cast<int64_t>(draws.below(2, image.height - height + 1)), height, resize.height),
            axis(static_cast<int64_t>(draws.below(3, image.width - width + 1)), width, resize.width)};
  }
  // A long, narrow image gives as much of its middle as the ratio allows.
  const auto middle = [&](int64_t extent, double even, int64_t side) {
    const int64_t most = std::clamp<int64_t>(std::llrint(even * kMaxRatio), 1, extent);
    return axis((extent - most) / 2, most, side);
  };
  return {middle(image.height, static_cast<double>(image.width) / aspect, resize.height),
          middle(image.width, static_cast<double>(image.height) * aspect, resize.width)};
}

Framing fixed_framing(const ImageHeader& image, const Resize& resize) {
  const auto axis = [](int64_t extent, int64_t resized, int64_t side) {
    const int64_t start = std::llrint(static_cast<double>(resized - side) / 2);  // Halves go to even, as in Python.
    return Framing::Axis{.source = {0, extent}, .resized = resized, .kept = {start, start + side}};
  };
  const int64_t height = resize ? resize.height : image.height;
  const int64_t width = resize ? resize.width : image.width;
  if (resize.kind != Resize::Kind::crop) return {axis(image.height, height, height), axis(image.width, width, width)};

  const int64_t rows = side_before_crop(height, resize);
  const int64_t columns = side_before_crop(width, resize);
  return {axis(image.height, std::max(rows, columns * image.height / image.width), height),
          axis(image.width, std::max(columns, rows * image.width / image.height), width)};
}

int64_t side_before_crop(int64_t side, const Resize& resize) {
  return std::llround(static_cast<double>(side) / resize.kept);
}

}  // namespace convoy
