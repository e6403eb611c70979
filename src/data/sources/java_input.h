#pragma once

#include <cstdint>
#include <string_view>
#include <utility>

#include "core/error.h"

namespace convoy {

/// Takes bytes apart from the front, as Java's DataInput does. Throws an InputError if they end too soon.
class JavaInput {
 public:
  explicit JavaInput(std::string_view bytes) : rest_(bytes) {}

  std::string_view rest() const { return rest_; }

  std::string_view take(int64_t count) {
    if (count < 0 || count > std::ssize(rest_)) {
      throw InputError("it is damaged: {} bytes should follow, and {} do", count, rest_.size());
    }
    return std::exchange(rest_, rest_.substr(count)).substr(0, count);
  }

  /// Big-endian.
  template <typename Integer>
  Integer number() {
    return static_cast<Integer>(big_endian(take(sizeof(Integer))));
  }

  /// Hadoop's VInt: a small number itself, or a byte that tells the sign and how many bytes follow.
  int64_t variable_number() {
    const auto first = number<int8_t>();
    if (variable_bytes(first) == 1) return first;
    const uint64_t bits = big_endian(take(variable_bytes(first) - 1));
    return static_cast<int64_t>(first < -120 ? ~bits : bits);
  }

  /// The length of the VInt that starts with this byte.
  static int64_t variable_bytes(int8_t first) {
    if (first >= -112) return 1;
    return first < -120 ? -119 - first : -111 - first;
  }

 private:
  static uint64_t big_endian(std::string_view bytes) {
    uint64_t bits = 0;
    for (const char byte : bytes) bits = bits << 8 | static_cast<uint8_t>(byte);
    return bits;
  }

  std::string_view rest_;
};

}  // namespace convoy
