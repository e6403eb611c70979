#pragma once

#include <crc32c/crc32c.h>

#include <bit>
#include <cstdint>
#include <string_view>

namespace convoy {

/// The checksum in TFRecord's frames, which TensorBoard's event file has too.
inline uint32_t masked_crc(std::string_view bytes) {
  constexpr uint32_t kMaskDelta = 0xa282ead8;
  return std::rotr(crc32c::Crc32c(bytes.data(), bytes.size()), 15) + kMaskDelta;
}

}  // namespace convoy
