#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/random.h"
#include "data/images/image.h"
#include "data/images/resampler.h"
#include "graph/net.h"

namespace convoy {

/// A Transform for image files: what Transformer is for arrays. It decodes only the part that the sample needs.
class ImageTransformer {
 public:
  /// A thread's buffers, which grow to what its largest image needs.
  struct Workspace {
    std::vector<Pixel> pixels;
    Resampler resampler;
  };

  /// The data's first image decides what the transform and the column leave open. Throws an InputError if the mean does
  /// not fit, or if the column cannot take images.
  ImageTransformer(const Transform& transform, const Feed::Column& column, const ImageHeader& first);

  const Shape& output_shape() const { return output_; }
  /// In the first image or in a sample, whichever has more: a measure of the work and memory that an image takes.
  int64_t typical_values() const { return typical_values_; }
  int64_t resident_bytes() const { return std::ssize(mean_) * int64_t{sizeof(float)}; }
  /// All that happens to an image, in words.
  std::string describe() const;

  /// Without `resize`, crops and mirrors as Transformer does with the same generator. Throws an InputError if the image
  /// is damaged or does not fit.
  void apply(std::string_view file, std::span<float> result, Phase phase, const Random& random,
             Workspace& workspace) const;

 private:
  void expect_fit(const ImageHeader& image) const;

  /// Writes row `y` of each channel. `corner` is where the sample starts in the image, for a mean that is an image too.
  template <typename Value>
  void write_row(std::span<const Value> row, int64_t y, int64_t corner, bool mirrored, std::span<float> result) const;

  Shape output_;
  std::vector<int> lanes_;  ///< For each channel, which part of a Pixel it takes.
  bool grey_by_chance_;     ///< Whether only the first image speaks for one channel.
  bool resizes_;
  bool crops_;
  bool mirror_;
  float scale_;
  std::vector<float> mean_;
  Shape mean_shape_;  ///< That of a whole image, or [channels, 1, 1].
  int64_t typical_values_;
};

}  // namespace convoy
