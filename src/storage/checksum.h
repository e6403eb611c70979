#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

struct XXH3_state_s;

namespace convoy {

/// The 64-bit XXH3 of a stream of bytes. It finds accidents, not forgeries.
class Checksum {
 public:
  Checksum();

  void add(std::string_view bytes);
  /// Adds the length first, so that "ab", "c" differs from "a", "bc".
  void add_field(std::string_view bytes);
  /// Sixteen digits, as `xxhsum -H3` prints them.
  std::string hex() const;

 private:
  std::unique_ptr<XXH3_state_s, void (*)(XXH3_state_s*)> state_;
};

inline std::string_view bytes_of(std::span<const float> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

}  // namespace convoy
