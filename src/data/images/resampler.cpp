#include "data/images/resampler.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/shape.h"

namespace convoy {

Range Resampler::Filter::prepare(const Framing::Axis& axis, int64_t shrink, bool antialias) {
  // In pixels of the shrunk image, where pixel j covers [j, j + 1).
  const double origin = static_cast<double>(axis.source.begin) / static_cast<double>(shrink);
  const double step = static_cast<double>(axis.source.size()) / static_cast<double>(axis.resized * shrink);
  const double radius = antialias ? std::max(step, 1.0) : 1;
  const Range bounds = {axis.source.begin / shrink, ceil_div(axis.source.end, shrink)};

  // All results have as many taps, some of weight zero, so that the loops over them are predictable.
  taps = std::min(static_cast<int64_t>(std::ceil(2 * radius)), bounds.size());
  starts.resize(axis.kept.size());
  weights.resize(axis.kept.size() * taps);
  for (int64_t i = 0; i < axis.kept.size(); ++i) {
    const double centre = origin + (static_cast<double>(axis.kept.begin + i) + 0.5) * step;
    starts[i] = std::clamp(static_cast<int64_t>(std::floor(centre - radius + 0.5)), bounds.begin, bounds.end - taps);
    const std::span<float> own = std::span(weights).subspan(i * taps, taps);
    float sum = 0;
    for (int64_t k = 0; k < taps; ++k) {
      const double distance = std::abs(static_cast<double>(starts[i] + k) + 0.5 - centre);
      sum += own[k] = static_cast<float>(std::max(0.0, radius - distance));
    }
    for (float& weight : own) weight /= sum;
  }

  const Range read = {starts.front(), starts.back() + taps};
  for (int64_t& start : starts) start -= read.begin;
  return read;
}

Decoding Resampler::prepare(const Framing& framing, const ImageHeader& image, bool antialias) {
  const auto spare = [](const Framing::Axis& axis) { return axis.source.size() / axis.resized; };
  int64_t shrink = 1;
  while (antialias && 2 * shrink <= std::min({spare(framing.rows), spare(framing.columns), image.max_shrink}))
    shrink *= 2;
  return {.region = {vertical_.prepare(framing.rows, shrink, antialias),
                     horizontal_.prepare(framing.columns, shrink, antialias)},
          .shrink = shrink};
}

// The vertical pass comes first, since it runs along whole rows and so fills vectors of any width. That leaves the
// horizontal pass, which has one pixel in a vector, only the rows of the result.
std::span<const Resampler::Value> Resampler::row(const Pixels& decoded, int64_t index) {
  constexpr int64_t kLanes = sizeof(Pixel);
  const int64_t count = decoded.width * kLanes;
  blend_.assign(count, 0);
  float* const blend = blend_.data();
  for (int64_t k = 0; k < vertical_.taps; ++k) {
    const float weight = vertical_.weights[index * vertical_.taps + k];
    if (weight == 0) continue;
    const auto* bytes = reinterpret_cast<const uint8_t*>(decoded.row(vertical_.starts[index] + k).data());
    for (int64_t i = 0; i < count; ++i) blend[i] += weight * static_cast<float>(bytes[i]);
  }

  row_.resize(horizontal_.starts.size());
  const int64_t taps = horizontal_.taps;
  for (int64_t x = 0; x < std::ssize(row_); ++x) {
    const float* const weights = &horizontal_.weights[x * taps];
    const float* const source = blend + horizontal_.starts[x] * kLanes;
    Value sum{};
    for (int64_t k = 0; k < taps; ++k) {
      Value value;
      std::memcpy(&value, source + k * kLanes, sizeof value);
      sum += weights[k] * value;
    }
    row_[x] = sum;
  }
  return row_;
}

}  // namespace convoy
