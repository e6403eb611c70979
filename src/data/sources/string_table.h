#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/error.h"

namespace convoy {

/// Millions of short strings, at five bytes each beside their text.
class StringTable {
 public:
  static constexpr int64_t kMaxBytes = int64_t{1} << 30;

  /// Throws an InputError beyond the limit.
  void add(std::string_view text) {
    if (resident_bytes() + std::ssize(text) > kMaxBytes) {
      throw InputError("there are too many files to index in 1 GiB; pack them into shards");
    }
    text_.append(text).push_back('\0');
    starts_.push_back(text_.size());
  }

  int64_t size() const { return std::ssize(starts_) - 1; }
  /// A null follows it.
  std::string_view operator[](int64_t index) const {
    return {&text_[starts_[index]], starts_[index + 1] - starts_[index] - size_t{1}};
  }
  int64_t resident_bytes() const { return std::ssize(text_) + size() * int64_t{sizeof(uint32_t)}; }

 private:
  std::string text_;
  std::vector<uint32_t> starts_{0};
};

}  // namespace convoy
