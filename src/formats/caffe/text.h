#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace convoy::caffe {

inline constexpr size_t kMaxTextBytes = size_t{16} << 20;

/// A text file, however it was saved, as UTF-8 with "\n" line ends; or nothing, if the file is binary.
/// Throws an InputError if it cannot be read, or is beyond the limit.
std::optional<std::string> read_text(const std::filesystem::path& file);

/// The same for the bytes of a file, of any size.
std::optional<std::string> decode_text(std::string text);

bool is_utf8(std::string_view text);

/// Names the first of the characters that editors and web pages put in the place of plain ones, if `text` has any.
std::optional<std::string_view> find_lookalike(std::string_view text);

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
