#pragma once

#include <string_view>

namespace convoy {

/// Whether they differ by one letter at most, or by the order of two neighbours.
inline bool is_one_slip(std::string_view a, std::string_view b) {
  while (!a.empty() && b.starts_with(a.front())) {
    a.remove_prefix(1);
    b.remove_prefix(1);
  }
  while (!a.empty() && b.ends_with(a.back())) {
    a.remove_suffix(1);
    b.remove_suffix(1);
  }
  if (a.size() == 2 && b.size() == 2) return a.front() == b.back() && a.back() == b.front();
  return a.size() <= 1 && b.size() <= 1;
}

}  // namespace convoy
