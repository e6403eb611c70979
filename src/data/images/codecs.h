#pragma once

#include <csetjmp>

#include "core/error.h"
#include "data/images/image.h"

// What image.cpp chooses between, and what the codecs share.

namespace convoy {

ImageHeader read_jpeg_header(std::string_view file);
Pixels decode_jpeg(std::string_view file, const Decoding& decoding, std::vector<Pixel>& buffer);

ImageHeader read_png_header(std::string_view file);
Pixels decode_png(std::string_view file, const Decoding& decoding, std::vector<Pixel>& buffer);
void decode_png_mask(std::string_view file, std::vector<uint16_t>& classes);

/// Replaces each colour by its luma, as ITU-R BT.601 and JPEG define it.
void make_grey(std::span<Pixel> pixels);

/// Turns the errors of a C library, whose handler must not return, into InputErrors.
class ErrorTrap {
 public:
  explicit ErrorTrap(std::string_view format) : format_(format) {}

  /// fail() jumps out of `calls`, so nothing in there may need a destructor.
  template <typename Calls>
  void run(const Calls& calls) {
    if (setjmp(start_) != 0) throw InputError("the {} image cannot be decoded: {}", format_, message_.data());
    calls();
  }

  [[noreturn]] void fail(std::string_view message) {
    message_[message.copy(message_.data(), message_.size() - 1)] = '\0';
    std::longjmp(start_, 1);
  }

 private:
  std::string_view format_;
  std::jmp_buf start_{};
  std::array<char, 256> message_{};
};

}  // namespace convoy
