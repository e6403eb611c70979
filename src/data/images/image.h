#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "core/range.h"

// Image files, JPEG or PNG by their content. Errors are InputErrors, to which the caller adds the file's name.

namespace convoy {

inline constexpr int64_t kMaxImagePixels = int64_t{1} << 27;

struct ImageHeader {
  int64_t height = 0;
  int64_t width = 0;
  int64_t channels = 0;    ///< 1 for grey, 3 for colour of any kind, and 4 for either with transparency.
  int64_t max_shrink = 1;  ///< The decoder can divide both sides by any power of two up to this, at less cost.
};

/// Red, green, blue and alpha. Grey is in all of the first three.
using Pixel = std::array<uint8_t, 4>;

struct Region {
  Range rows;
  Range columns;
};

struct Decoding {
  Region region;  ///< Of the image after it is shrunk, which rounds its sides up.
  int64_t shrink = 1;
  bool grey = false;
};

/// A view of a region's pixels.
struct Pixels {
  const Pixel* first = nullptr;
  int64_t width = 0;
  int64_t stride = 0;

  std::span<const Pixel> row(int64_t index) const { return {first + index * stride, static_cast<size_t>(width)}; }
};

/// Whether a file with these first eight bytes claims to be an image.
bool is_image(std::string_view head);
bool is_png(std::string_view head);

/// Refuses an image beyond the limit.
ImageHeader read_image_header(std::string_view file);

/// The pixels are those that decoding the whole image would give. They lie in `buffer`, which never shrinks.
Pixels decode_image(std::string_view file, const Decoding& decoding, std::vector<Pixel>& buffer);

/// The class of each pixel of a PNG file, row by row: its palette index or its grey level, of up to 16 bits. Refuses a
/// JPEG, and colours without a palette.
ImageHeader decode_mask(std::string_view file, std::vector<uint16_t>& classes);

}  // namespace convoy
