#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "record/samples.h"

// The text files of /proc and /sys. Whatever is absent reads as empty, and a number in it as unknown, which every
// difference and rate then inherits.

namespace convoy {

/// A file that stays open, since opening it costs more than reading it.
class KernelFile {
 public:
  KernelFile() = default;
  explicit KernelFile(const std::filesystem::path& path);
  KernelFile(KernelFile&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  KernelFile& operator=(KernelFile&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  ~KernelFile();

  explicit operator bool() const { return descriptor_ >= 0; }
  /// Its present content, which is valid until the next call.
  std::string_view read();

 private:
  int descriptor_ = -1;
  std::string buffer_;
};

/// Turns a total that the kernel keeps into what was added since the last call. A total that starts again adds nothing.
class Counter {
 public:
  double operator()(double total) {
    const double added = total - std::exchange(last_, total);
    return added < 0 ? 0 : added;
  }

 private:
  double last_ = kUnknown;
};

/// Reads a file once, without the end of its last line.
std::string read_kernel_file(const std::filesystem::path& path);

/// The names in a folder, in order.
std::vector<std::string> names_in(const std::filesystem::path& folder);

/// Removes the first line from `text`, and returns it.
std::string_view take_line(std::string_view& text);
/// Words are separated by white space, and counted from zero.
std::string_view word_at(std::string_view text, size_t index);
double number_at(std::string_view text, size_t index = 0);
/// The number that follows `key` on the line that starts with it.
double number_after(std::string_view text, std::string_view key);

}  // namespace convoy
