#pragma once

#include <cstdint>

#include "core/random.h"
#include "data/images/image.h"

namespace convoy {

/// Which part of an image becomes the sample. Along each axis, `source` is resized to `resized` pixels, of which `kept`
/// are used.
struct Framing {
  struct Axis {
    Range source;
    int64_t resized = 0;
    Range kept;
  };

  Axis rows;
  Axis columns;
};

/// torchvision's RandomResizedCrop: 8% to 100% of the area, with sides in a ratio of 3/4 to 4/3, resized to a square.
Framing random_framing(const ImageHeader& image, int64_t side, const Random& random);

/// torchvision's Resize of the shorter side to shorter_side_for(side), and then its CenterCrop.
Framing central_framing(const ImageHeader& image, int64_t side);

/// 256/224 of the side, rounded.
constexpr int64_t shorter_side_for(int64_t side) { return (side * 256 + 112) / 224; }

}  // namespace convoy
