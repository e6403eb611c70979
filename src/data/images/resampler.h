#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "data/images/framing.h"
#include "data/images/image.h"

namespace convoy {

/// Antialiased bilinear resizing: a triangle filter that widens as the image shrinks. This is Pillow's BILINEAR, but
/// that nothing is rounded. If it does not widen, it is OpenCV's INTER_LINEAR. One serves a thread, and keeps its
/// memory from one image to the next.
class Resampler {
 public:
  /// A Pixel as floats, in one SIMD register.
  using Value = float __attribute__((vector_size(4 * sizeof(float))));

  /// Prepares for one image, and returns what must be decoded of it. The decoder is asked to shrink it only as far as
  /// leaves at least the size that is needed.
  Decoding prepare(const Framing& framing, const ImageHeader& image, bool antialias);

  /// One row of the result, until the next call.
  std::span<const Value> row(const Pixels& decoded, int64_t index);

 private:
  /// Along one axis, result i is the sum of weights[i · taps + k] · source[starts[i] + k] over k < taps.
  struct Filter {
    /// Returns the pixels that it reads, from the first of which `starts` count.
    Range prepare(const Framing::Axis& axis, int64_t shrink, bool antialias);

    int64_t taps = 0;
    std::vector<int64_t> starts;
    std::vector<float> weights;
  };

  Filter vertical_;
  Filter horizontal_;
  std::vector<float> blend_;  ///< Of the source's rows.
  std::vector<Value> row_;
};

}  // namespace convoy
