#include <png.h>

#include <algorithm>
#include <new>

#include "data/images/codecs.h"

namespace convoy {
namespace {

class Png {
 public:
  explicit Png(std::string_view file)
      : rest_(file),
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, &trap_, fail, [](png_structp, png_const_charp) {})),
        info_(png_create_info_struct(png_)) {}
  Png(const Png&) = delete;
  Png& operator=(const Png&) = delete;
  ~Png() { png_destroy_read_struct(&png_, &info_, nullptr); }

  ImageHeader open() {
    if (info_ == nullptr) throw std::bad_alloc();
    trap_.run([&] {
      png_set_read_fn(png_, &rest_, read);
      // Passes over all chunks that do not make up pixels, such as text and colour profiles.
      png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
      png_read_info(png_, info_);
    });
    const int type = png_get_color_type(png_, info_);
    const bool transparent = (type & PNG_COLOR_MASK_ALPHA) != 0 || png_get_valid(png_, info_, PNG_INFO_tRNS) != 0;
    return {.height = png_get_image_height(png_, info_),
            .width = png_get_image_width(png_, info_),
            .channels = type == PNG_COLOR_TYPE_GRAY ? 1 : 3 + int64_t{transparent}};
  }

  /// Rows depend on those above them, and checksums come last, so there is no decoding a part.
  void decode(std::span<Pixel> image, size_t width) {
    trap_.run([&] {
      png_set_expand(png_);
      png_set_strip_16(png_);
      png_set_gray_to_rgb(png_);
      png_set_add_alpha(png_, 255, PNG_FILLER_AFTER);
      read_rows(std::as_writable_bytes(image), width * sizeof(Pixel));
    });
  }

  /// The numbers as they are stored, one to four for a pixel, each widened to a byte or two.
  void decode_mask(const ImageHeader& header, std::vector<uint16_t>& classes) {
    const size_t channels = png_get_channels(png_, info_);
    const size_t depth = png_get_bit_depth(png_, info_) == 16 ? 2 : 1;
    const size_t count = header.height * header.width;
    const size_t stride = channels * depth;
    // The stored bytes lie behind the classes, in the same buffer.
    classes.resize(count + (count * stride + 1) / 2);
    const std::span<std::byte> bytes = std::as_writable_bytes(std::span(classes)).last(count * stride);
    trap_.run([&] {
      png_set_packing(png_);
      read_rows(bytes, header.width * stride);
    });
    const auto number = [&](size_t at) {
      return depth == 2 ? png_get_uint_16(reinterpret_cast<png_const_bytep>(&bytes[at]))
                        : static_cast<uint16_t>(bytes[at]);
    };
    for (size_t i = 0; i < count; ++i) {
      const uint16_t first = number(i * stride);
      if (channels >= 3 && (number(i * stride + depth) != first || number(i * stride + 2 * depth) != first)) {
        throw InputError("a mask must be grey or have a palette, so that each pixel is a class, but this has colours");
      }
      classes[i] = first;
    }
    classes.resize(count);
  }

 private:
  void read_rows(std::span<std::byte> image, size_t row_bytes) {
    const int passes = png_set_interlace_handling(png_);
    png_read_update_info(png_, info_);
    for (int pass = 0; pass < passes; ++pass) {
      for (size_t start = 0; start < image.size(); start += row_bytes) {
        png_read_row(png_, reinterpret_cast<png_bytep>(&image[start]), nullptr);
      }
    }
    png_read_end(png_, nullptr);
  }

  static void fail(png_structp png, png_const_charp message) {
    static_cast<ErrorTrap*>(png_get_error_ptr(png))->fail(message);
  }

  static void read(png_structp png, png_bytep bytes, size_t count) {
    auto& rest = *static_cast<std::string_view*>(png_get_io_ptr(png));
    if (count > rest.size()) png_error(png, "it is cut short");
    rest.remove_prefix(rest.copy(reinterpret_cast<char*>(bytes), count));
  }

  ErrorTrap trap_{"PNG"};
  std::string_view rest_;
  png_structp png_;
  png_infop info_;
};

}  // namespace

ImageHeader read_png_header(std::string_view file) { return Png(file).open(); }

Pixels decode_png(std::string_view file, const Decoding& decoding, std::vector<Pixel>& buffer) {
  Png png(file);
  const ImageHeader header = png.open();
  const size_t count = header.height * header.width;
  buffer.resize(std::max(buffer.size(), count));
  const std::span<Pixel> image(buffer.data(), count);
  png.decode(image, header.width);
  if (decoding.grey) make_grey(image);

  const auto& [rows, columns] = decoding.region;
  return {.first = &image[rows.begin * header.width + columns.begin], .width = columns.size(), .stride = header.width};
}

void decode_png_mask(std::string_view file, std::vector<uint16_t>& classes) {
  Png png(file);
  png.decode_mask(png.open(), classes);
}

}  // namespace convoy
