#include <algorithm>
#include <cstdio>  // libjpeg's headers need FILE.

// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include "core/shape.h"
#include "data/images/codecs.h"

namespace convoy {
namespace {

/// Each scan of a progressive image costs a pass over all of it. Encoders write about ten.
constexpr int kMaxScans = 500;

/// Chroma is interpolated from its neighbours, which the pixels at the edge of a cropped scanline lack.
constexpr int64_t kMargin = 8;

/// The warnings after which libjpeg makes pixels up. Its others are about harmless habits of encoders.
constexpr auto kDamage = std::to_array<int>({JWRN_HIT_MARKER, JWRN_HUFF_BAD_CODE, JWRN_JPEG_EOF, JWRN_MUST_RESYNC});

/// Spreads a row of single bytes, which lie at its start, over whole pixels.
void widen_grey(std::span<Pixel> row) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(row.data());
  for (size_t x = row.size(); x-- > 0;) row[x] = {bytes[x], bytes[x], bytes[x], 255};
}

/// Inks are stored inverted, as Photoshop writes them.
void inks_to_light(std::span<Pixel> row) {
  for (Pixel& pixel : row) {
    for (int i = 0; i < 3; ++i) pixel[i] = (pixel[i] * pixel[3] + 127) / 255;
    pixel[3] = 255;
  }
}

class Jpeg {
 public:
  Jpeg() {
    info_.client_data = &trap_;
    info_.err = jpeg_std_error(&errors_);
    errors_.error_exit = fail;
    errors_.emit_message = [](j_common_ptr info, int /*level*/) {
      if (std::ranges::count(kDamage, info->err->msg_code) != 0) fail(info);
    };
    progress_.progress_monitor = [](j_common_ptr info) {
      if (reinterpret_cast<j_decompress_ptr>(info)->input_scan_number <= kMaxScans) return;
      static_cast<ErrorTrap*>(info->client_data)->fail("it has too many scans");
    };
  }
  Jpeg(const Jpeg&) = delete;
  Jpeg& operator=(const Jpeg&) = delete;
  ~Jpeg() { jpeg_destroy_decompress(&info_); }

  ImageHeader open(std::string_view file) {
    trap_.run([&] {
      jpeg_create_decompress(&info_);
      info_.progress = &progress_;
      jpeg_mem_src(&info_, reinterpret_cast<const unsigned char*>(file.data()), file.size());
      jpeg_read_header(&info_, TRUE);
      // Decoding stops below the region, so it would notice a lost end only under some crops.
      const std::string_view scans = file.substr(file.size() - info_.src->bytes_in_buffer);
      if (scans.rfind("\xff\xd9") == std::string_view::npos) trap_.fail("it is cut short");
    });
    return {.height = info_.image_height,
            .width = info_.image_width,
            .channels = info_.num_components == 1 ? 1 : 3,
            .max_shrink = DCTSIZE};
  }

  Pixels decode(const Decoding& decoding, std::vector<Pixel>& buffer) {
    const auto& [rows, columns] = decoding.region;
    const bool inks = info_.jpeg_color_space == JCS_CMYK || info_.jpeg_color_space == JCS_YCCK;
    info_.out_color_space = inks ? JCS_CMYK : decoding.grey ? JCS_GRAYSCALE : JCS_EXT_RGBA;
    info_.scale_denom = decoding.shrink;

    JDIMENSION left = std::max<int64_t>(0, columns.begin - kMargin);
    JDIMENSION width = 0;
    trap_.run([&] {
      jpeg_start_decompress(&info_);
      if (info_.output_width != ceil_div(info_.image_width, decoding.shrink)) trap_.fail("it is of the lossless kind");
      width = std::min<int64_t>(info_.output_width, columns.end + kMargin) - left;
      jpeg_crop_scanline(&info_, &left, &width);  // Moves the left edge out to that of a block.
      jpeg_skip_scanlines(&info_, rows.begin);
    });

    buffer.resize(std::max<size_t>(buffer.size(), rows.size() * width));
    trap_.run([&] {
      for (int64_t y = 0; y < rows.size(); ++y) {
        const std::span<Pixel> row = std::span(buffer).subspan(y * width, width);
        auto* bytes = reinterpret_cast<JSAMPROW>(row.data());
        jpeg_read_scanlines(&info_, &bytes, 1);
        if (inks) inks_to_light(row);
        if (decoding.grey) inks ? make_grey(row) : widen_grey(row);
      }
    });
    return {.first = &buffer[columns.begin - left], .width = columns.size(), .stride = width};
  }

 private:
  static void fail(j_common_ptr info) {
    std::array<char, JMSG_LENGTH_MAX> message{};
    info->err->format_message(info, message.data());
    static_cast<ErrorTrap*>(info->client_data)->fail(message.data());
  }

  ErrorTrap trap_{"JPEG"};
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
  jpeg_decompress_struct info_{};
};

}  // namespace

ImageHeader read_jpeg_header(std::string_view file) { return Jpeg().open(file); }

Pixels decode_jpeg(std::string_view file, const Decoding& decoding, std::vector<Pixel>& buffer) {
  Jpeg jpeg;
  jpeg.open(file);
  return jpeg.decode(decoding, buffer);
}

}  // namespace convoy
