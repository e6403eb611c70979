#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace convoy::caffe {

inline constexpr size_t kMaxTextBytes = size_t{16} << 20;

/// What decode_text() makes of a file. Throws an InputError if it cannot be read, or is beyond the limit.
std::optional<std::string> read_text(const std::filesystem::path& file);

/// Whether two names are the same but for case and underscores, as INNER_PRODUCT and InnerProduct are.
bool same_word(std::string_view a, std::string_view b);

/// The value of an enumeration whose name in names_of() is the same_word() as this one.
template <typename Enum>
std::optional<Enum> value_named_like(std::string_view name) {
  const auto names = names_of(Enum{});
  for (size_t i = 0; i < names.size(); ++i) {
    if (same_word(names[i], name)) return static_cast<Enum>(i);
  }
  return std::nullopt;
}

}  // namespace convoy::caffe
