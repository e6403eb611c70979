#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <system_error>
#include <utility>

namespace convoy {

/// Owns a file descriptor. Transfers are positional, so threads may share one, and survive signals and short counts.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  explicit operator bool() const { return number_ >= 0; }
  int number() const { return number_; }

  /// Returns how many bytes came: fewer than asked only at the end of the file, or with `error` set.
  size_t read(int64_t offset, std::span<char> bytes, std::error_code& error) const;
  [[nodiscard]] std::error_code write(int64_t offset, std::string_view bytes) const;

 private:
  int number_;
};

/// The calling thread's errno.
std::error_code last_error();

}  // namespace convoy
