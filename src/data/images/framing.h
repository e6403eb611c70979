#pragma once

#include <cstdint>

#include "core/random.h"
#include "data/images/image.h"
#include "graph/transform.h"

namespace convoy {

/// Which part of an image becomes the sample. Along each axis, `source` is resized to `resized` pixels, of which `kept`
/// are used.
struct Framing {
  struct Axis {
    Range source;
    int64_t resized = 0;
    Range kept;

    /// The pixel of the image that is nearest to the centre of this one of the sample.
    int64_t nearest(int64_t index) const {
      return source.begin + (2 * (kept.begin + index) + 1) * source.size() / (2 * resized);
    }
  };

  Axis rows;
  Axis columns;
};

/// torchvision's RandomResizedCrop: 8% to 100% of the area, with sides in 3/4 to 4/3 of the ratio that it is resized
/// to.
Framing random_framing(const ImageHeader& image, const Resize& resize, const Random& random);

/// The whole image, as it is or stretched; or torchvision's Resize to cover side_before_crop(), and its CenterCrop.
Framing fixed_framing(const ImageHeader& image, const Resize& resize);

/// What the centre is cut from has at least this side: 256 for 224.
int64_t side_before_crop(int64_t side, const Resize& resize);

}  // namespace convoy
