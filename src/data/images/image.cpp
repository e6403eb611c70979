#include "data/images/image.h"

#include <algorithm>

#include "data/images/codecs.h"

namespace convoy {
namespace {

struct Codec {
  std::string_view signature;
  decltype(&read_image_header) read_header;
  decltype(&decode_image) decode;
};

constexpr std::string_view kPngSignature = "\x89PNG\r\n\x1a\n";
constexpr std::array kCodecs{Codec{"\xff\xd8\xff", read_jpeg_header, decode_jpeg},
                             Codec{kPngSignature, read_png_header, decode_png}};

const Codec& codec_of(std::string_view file) {
  for (const Codec& codec : kCodecs) {
    if (file.starts_with(codec.signature)) return codec;
  }
  if (file.empty()) throw InputError("it is empty");
  throw InputError("it is neither a JPEG nor a PNG image: it starts with {:?}", file.substr(0, 12));
}

}  // namespace

bool is_image(std::string_view head) {
  return std::ranges::any_of(kCodecs, [&](const Codec& codec) { return head.starts_with(codec.signature); });
}

bool is_png(std::string_view head) { return head.starts_with(kPngSignature); }

ImageHeader read_image_header(std::string_view file) {
  const ImageHeader header = codec_of(file).read_header(file);
  if (header.height * header.width > kMaxImagePixels) {
    throw InputError("it is {}×{} pixels; the limit is {} in all", header.width, header.height, kMaxImagePixels);
  }
  return header;
}

Pixels decode_image(std::string_view file, const Decoding& decoding, std::vector<Pixel>& buffer) {
  return codec_of(file).decode(file, decoding, buffer);
}

ImageHeader decode_mask(std::string_view file, std::vector<uint16_t>& classes) {
  if (codec_of(file).decode != decode_png) throw InputError("a mask must be a PNG file, as JPEG changes its values");
  const ImageHeader header = read_image_header(file);
  decode_png_mask(file, classes);
  return header;
}

void make_grey(std::span<Pixel> pixels) {
  for (auto& [red, green, blue, alpha] : pixels) {
    red = green = blue = (19595 * red + 38470 * green + 7471 * blue + 0x8000) >> 16;
  }
}

}  // namespace convoy
