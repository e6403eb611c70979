#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/random.h"
#include "graph/net.h"

namespace convoy {

/// A Transform, checked against the samples that it will meet: [channels, spatial...], with any number of spatial axes.
class Transformer {
 public:
  /// Throws an InputError if the crop or the mean does not fit.
  Transformer(const Transform& transform, const Shape& sample);

  const Shape& input_shape() const { return input_; }
  const Shape& output_shape() const { return output_; }
  bool is_identity() const { return scale_ == 1 && !mirror_ && mean_.empty() && input_ == output_; }
  int64_t resident_bytes() const { return std::ssize(mean_) * int64_t{sizeof(float)}; }

  /// `random` is the sample's own generator, which decides the crop in training and the mirroring.
  void apply(std::span<const float> sample, std::span<float> result, Phase phase, const Random& random) const;

 private:
  /// Where a line of the result, along the last axis, starts in the sample if the crop starts at the origin.
  int64_t start_of_line(int64_t line) const;

  Shape input_;
  Shape output_;
  float scale_;
  bool mirror_;
  std::vector<float> mean_;  ///< A whole sample, or empty for none.
};

/// The mean for each value of a sample. Throws an InputError if it has none of the forms that Transform allows.
std::vector<float> mean_of_whole_sample(const Tensor& mean, const Shape& sample);

/// Where a crop starts along an axis that is `slack` longer than it. Takes the draw of the axis's number.
int64_t crop_start(int axis, int64_t slack, Phase phase, const Random& random);

}  // namespace convoy
