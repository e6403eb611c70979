#pragma once

#include <cstddef>
#include <string>

namespace convoy {

/// What files and flags call a value of an enumeration, which lists its names in an overload of names_of().
template <typename Enum>
std::string name_of(Enum value) {
  return std::string(names_of(value).at(static_cast<size_t>(value)));
}

}  // namespace convoy
