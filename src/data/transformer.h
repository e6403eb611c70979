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
  bool is_identity() const;

  /// `random` is the sample's own generator, which decides the crop in training and the mirroring.
  void apply(std::span<const float> sample, std::span<float> result, Phase phase, const Random& random) const;

 private:
  Shape input_;
  Shape output_;
  float scale_;
  bool mirror_;
  std::vector<float> mean_;  ///< A whole sample, or empty for none.
};

}  // namespace convoy
