#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "data/prepare/pass.h"

// Whole images, decoded, resized and encoded again. Errors are InputErrors, to which the caller adds the file's name.

namespace convoy {

/// With a height of zero, images keep their size. With a width of zero, `height` is that of the shorter side.
struct NewSize {
  int64_t height = 0;
  int64_t width = 0;

  explicit operator bool() const { return height > 0; }
};

struct Picture {
  int64_t height = 0;
  int64_t width = 0;
  int64_t channels = 0;  ///< As in ImageHeader.
  std::vector<Pixel> pixels;
};

Picture load_picture(std::string_view file, NewSize size, RowReader& reader);

/// Decodes all of the image, as cheaply as finds its damage.
ImageHeader verify_image(std::string_view file, RowReader& reader);

/// A PNG stays one, and a JPEG is encoded anew at a quality of 95.
std::string resize_image(std::string_view file, NewSize size, RowReader& reader);

/// Each pixel takes the class of the nearest. The result is a grey PNG.
std::string resize_mask(std::string_view file, NewSize size);

}  // namespace convoy
