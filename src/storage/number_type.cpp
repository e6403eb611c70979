#include "storage/number_type.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace convoy {
namespace {

struct Half {
  uint16_t bits;

  explicit operator float() const {
    const uint32_t sign = (bits & 0x8000U) << 16;
    const uint32_t exponent = (bits >> 10) & 0x1fU;
    const uint32_t fraction = bits & 0x3ffU;
    if (exponent == 0) return (sign != 0 ? -0x1p-24F : 0x1p-24F) * static_cast<float>(fraction);
    return std::bit_cast<float>(sign | (exponent == 0x1f ? 0xff : exponent + 127 - 15) << 23 | fraction << 13);
  }
};

struct Bfloat {
  uint16_t bits;

  explicit operator float() const { return std::bit_cast<float>(uint32_t{bits} << 16); }
};

template <typename T>
void decode_as(const char* stored, std::endian order, std::span<float> values) {
  if (order == std::endian::native || sizeof(T) == 1) {
    for (size_t i = 0; i < values.size(); ++i) {
      T number;
      std::memcpy(&number, stored + i * sizeof(T), sizeof(T));
      values[i] = static_cast<float>(number);
    }
    return;
  }
  for (size_t i = 0; i < values.size(); ++i) {
    std::array<char, sizeof(T)> bytes{};
    std::reverse_copy(stored + i * sizeof(T), stored + (i + 1) * sizeof(T), bytes.begin());
    values[i] = static_cast<float>(std::bit_cast<T>(bytes));
  }
}

/// Decodes as the one of `Types` that has the right size.
template <typename... Types>
void decode_among(const NumberType& type, const char* stored, std::span<float> values) {
  ((type.bytes == sizeof(Types) ? decode_as<Types>(stored, type.order, values) : void()), ...);
}

}  // namespace

bool NumberType::is_valid() const {
  if (kind == Kind::bfloat) return bytes == 2;
  return bytes == 2 || bytes == 4 || bytes == 8 || (bytes == 1 && kind != Kind::real);
}

void NumberType::decode(std::span<const char> stored, std::span<float> values) const {
  switch (kind) {
    case Kind::unsigned_integer:
      decode_among<uint8_t, uint16_t, uint32_t, uint64_t>(*this, stored.data(), values);
      break;
    case Kind::signed_integer:
      decode_among<int8_t, int16_t, int32_t, int64_t>(*this, stored.data(), values);
      break;
    case Kind::real:
      decode_among<Half, float, double>(*this, stored.data(), values);
      break;
    case Kind::bfloat:
      decode_among<Bfloat>(*this, stored.data(), values);
      break;
  }
}

}  // namespace convoy
