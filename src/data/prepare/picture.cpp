#include "data/prepare/picture.h"

#include <png.h>
#include <turbojpeg.h>

#include <cmath>

namespace convoy {
namespace {

constexpr int kJpegQuality = 95;

/// As torchvision's Resize rounds.
NewSize size_for(const ImageHeader& image, NewSize size) {
  if (!size) return {image.height, image.width};
  const int64_t shorter = std::min(image.height, image.width);
  const NewSize result =
      size.width > 0 ? size : NewSize{size.height * image.height / shorter, size.height * image.width / shorter};
  if (result.height * result.width > kMaxImagePixels) {
    throw InputError("it would have {}×{} pixels; the limit is {} in all", result.width, result.height,
                     kMaxImagePixels);
  }
  return result;
}

Framing stretched(const ImageHeader& image, NewSize size) {
  return {.rows = {{0, image.height}, size.height, {0, size.height}},
          .columns = {{0, image.width}, size.width, {0, size.width}}};
}

std::string encode_png(NewSize size, png_uint_32 format, const void* samples) {
  png_image image{.version = PNG_IMAGE_VERSION,
                  .width = static_cast<png_uint_32>(size.width),
                  .height = static_cast<png_uint_32>(size.height),
                  .format = format};
  png_alloc_size_t count = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string file(count, '\0');
  if (png_image_write_to_memory(&image, file.data(), &count, 0, samples, 0, nullptr) == 0) {
    throw InputError("it cannot be encoded as PNG: {}", image.message);
  }
  file.resize(count);
  return file;
}

std::string encode_png(const Picture& picture) {
  std::vector<uint8_t> samples;
  samples.reserve(picture.pixels.size() * picture.channels);
  for (const Pixel& pixel : picture.pixels)
    samples.insert(samples.end(), pixel.begin(), pixel.begin() + picture.channels);
  const png_uint_32 format = picture.channels == 1   ? PNG_FORMAT_GRAY
                             : picture.channels == 3 ? PNG_FORMAT_RGB
                                                     : PNG_FORMAT_RGBA;
  return encode_png({picture.height, picture.width}, format, samples.data());
}

std::string encode_jpeg(const Picture& picture) {
  const std::unique_ptr<void, int (*)(tjhandle)> encoder(tjInitCompress(), tjDestroy);
  const auto width = static_cast<int>(picture.width);
  const auto height = static_cast<int>(picture.height);
  const int sampling = picture.channels == 1 ? TJSAMP_GRAY : TJSAMP_444;
  unsigned long count = tjBufSize(width, height, sampling);
  std::string file(count, '\0');
  auto* bytes = reinterpret_cast<unsigned char*>(file.data());
  if (tjCompress2(encoder.get(), picture.pixels[0].data(), width, 0, height, TJPF_RGBX, &bytes, &count, sampling,
                  kJpegQuality, TJFLAG_NOREALLOC) != 0) {
    throw InputError("it cannot be encoded as JPEG: {}", tjGetErrorStr2(encoder.get()));
  }
  return file.substr(0, count);
}

}  // namespace

Picture load_picture(std::string_view file, NewSize size, RowReader& reader) {
  const ImageHeader header = read_image_header(file);
  const auto [height, width] = size_for(header, size);
  const Framing framing = stretched(header, {height, width});
  const Pixels decoded = decode_image(file, reader.resampler.prepare(framing, header, true), reader.pixels);

  Picture picture{height, width, header.channels, std::vector<Pixel>(height * width)};
  auto pixel = picture.pixels.begin();
  for (int64_t y = 0; y < height; ++y) {
    for (const Resampler::Value& value : reader.resampler.row(decoded, y)) {
      for (int c = 0; c < 4; ++c) (*pixel)[c] = static_cast<uint8_t>(std::lrint(std::clamp(value[c], 0.F, 255.F)));
      ++pixel;
    }
  }
  return picture;
}

ImageHeader verify_image(std::string_view file, RowReader& reader) {
  const ImageHeader header = read_image_header(file);
  const int64_t shrink = header.max_shrink;
  const Region whole{{0, ceil_div(header.height, shrink)}, {0, ceil_div(header.width, shrink)}};
  decode_image(file, {.region = whole, .shrink = shrink}, reader.pixels);
  return header;
}

std::string resize_image(std::string_view file, NewSize size, RowReader& reader) {
  const Picture picture = load_picture(file, size, reader);
  return is_png(file) ? encode_png(picture) : encode_jpeg(picture);
}

std::string resize_mask(std::string_view file, NewSize size) {
  std::vector<uint16_t> classes;
  const ImageHeader header = decode_mask(file, classes);
  size = size_for(header, size);
  const auto [rows, columns] = stretched(header, size);
  std::vector<uint16_t> resized(size.height * size.width);
  for (int64_t y = 0; y < size.height; ++y) {
    const int64_t start = rows.nearest(y) * header.width;
    for (int64_t x = 0; x < size.width; ++x) resized[y * size.width + x] = classes[start + columns.nearest(x)];
  }
  if (std::ranges::max(resized) > UINT8_MAX) return encode_png(size, PNG_FORMAT_LINEAR_Y, resized.data());
  return encode_png(size, PNG_FORMAT_GRAY, std::vector<uint8_t>(resized.begin(), resized.end()).data());
}

}  // namespace convoy
