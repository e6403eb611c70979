#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstddef>
#include <cstdint>
#include <ranges>
#include <string>
#include <string_view>

namespace convoy {

/// Formats as "1 rank" or "2 ranks".
inline std::string count_of(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

/// Formats as "a, b and 3 more", where `most` is 2.
template <typename Items>
std::string abridged(const Items& items, size_t most, std::string_view separator = ", ") {
  if (items.size() <= most) return fmt::to_string(fmt::join(items, separator));
  return fmt::format("{} and {} more", fmt::join(items | std::views::take(most), separator), items.size() - most);
}

}  // namespace convoy
