#pragma once

#include <bit>
#include <cstdint>
#include <span>

namespace convoy {

/// How a file stores one number.
struct NumberType {
  enum class Kind : uint8_t {
    unsigned_integer,  ///< Of 1, 2, 4 or 8 bytes. Booleans too.
    signed_integer,    ///< Of 1, 2, 4 or 8 bytes.
    real,              ///< IEEE 754, of 2, 4 or 8 bytes.
    bfloat,            ///< The upper 2 bytes of an fp32.
  };

  Kind kind = Kind::real;
  int64_t bytes = 4;
  std::endian order = std::endian::native;

  /// Whether the kind comes in this size.
  bool is_valid() const;
  /// Rounds each stored number to the nearest float. `stored` need not be aligned, and holds exactly `values`.
  void decode(std::span<const char> stored, std::span<float> values) const;
};

}  // namespace convoy
