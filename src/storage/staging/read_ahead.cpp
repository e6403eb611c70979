#include "storage/staging/read_ahead.h"

#include <algorithm>
#include <array>
#include <string>

namespace convoy::staging {
namespace {

constexpr int64_t kFewestBytes = 16 << 10;
constexpr int64_t kMostBytes = 4 << 20;
constexpr int64_t kLongestSkip = 256 << 10;  // As over a member of a tar file.

struct Window {
  std::string key;
  int64_t start = 0;
  std::string bytes;

  int64_t end() const { return start + std::ssize(bytes); }
};

/// The calling thread's for this file, or else the one that has lain unused the longest, emptied.
Window& window_for(const std::string& key) {
  thread_local std::array<Window, 4> windows;
  auto* found = std::ranges::find(windows.begin(), windows.end() - 1, key, &Window::key);
  std::rotate(windows.begin(), found, found + 1);
  if (windows[0].key != key) windows[0] = {key};
  return windows[0];
}

void move_to(Window& window, const Origin& origin, int64_t offset, int64_t wanted) {
  const bool follows = offset >= window.end() && offset - window.end() <= kLongestSkip;
  const int64_t count =
      std::clamp(std::max(wanted, follows ? 4 * std::ssize(window.bytes) : 0), kFewestBytes, kMostBytes);
  std::string bytes(std::min(count, origin.size - offset), '\0');
  origin.fetch(offset, bytes);
  window.start = offset;
  window.bytes = std::move(bytes);
}

}  // namespace

void read_ahead(const Origin& origin, int64_t offset, std::span<char> bytes) {
  Window& window = window_for(origin.key);
  while (!bytes.empty()) {
    if (offset < window.start || offset >= window.end()) move_to(window, origin, offset, std::ssize(bytes));
    const size_t count = window.bytes.copy(bytes.data(), bytes.size(), offset - window.start);
    offset += static_cast<int64_t>(count);
    bytes = bytes.subspan(count);
  }
}

}  // namespace convoy::staging
