#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace convoy {

/// What files and flags call a value of an enumeration, which lists its names in an overload of names_of().
template <typename Enum>
std::string name_of(Enum value) {
  return std::string(names_of(value).at(static_cast<size_t>(value)));
}

/// The reverse of name_of(). None if no value has that name.
template <typename Enum>
constexpr std::optional<Enum> value_named(std::string_view name) {
  const auto names = names_of(Enum{});
  for (size_t i = 0; i < names.size(); ++i) {
    if (names[i] == name) return static_cast<Enum>(i);
  }
  return std::nullopt;
}

}  // namespace convoy
