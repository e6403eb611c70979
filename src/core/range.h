#pragma once

#include <algorithm>
#include <cstdint>

namespace convoy {

/// The integers [begin, end).
struct Range {
  int64_t begin = 0;
  int64_t end = 0;

  constexpr int64_t size() const { return end - begin; }
  constexpr bool contains(int64_t value) const { return value >= begin && value < end; }
  /// As many of the next integers, but none from `limit` on.
  constexpr Range next(int64_t limit) const { return {end, std::min(end + size(), limit)}; }
  bool operator==(const Range&) const = default;
};

/// The share of [0, total) that falls to one of `parts` ranks or threads. Shares are contiguous and differ in size by
/// at most one; the first ones are the larger.
constexpr Range share_of(int64_t total, int64_t part, int64_t parts) {
  const auto start = [&](int64_t i) { return i * (total / parts) + std::min(i, total % parts); };
  return {start(part), start(part + 1)};
}

}  // namespace convoy
