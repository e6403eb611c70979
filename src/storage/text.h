#pragma once

#include <optional>
#include <string>
#include <string_view>

// Text as editors, spreadsheets and other systems save it.

namespace convoy {

inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
/// The characters that some Windows programs leave at the end of a file.
inline constexpr std::string_view kEndPadding("\0\x1A", 2);

/// The bytes of a text file, however it was saved, as UTF-8 with "\n" line ends; or nothing, if the file is binary.
std::optional<std::string> decode_text(std::string text);

bool is_utf8(std::string_view text);

/// UTF-8 stays as it is. Any other byte becomes \xNN, so that names that differ in such bytes still differ.
std::string escape_non_utf8(std::string_view bytes);

/// Names the first of the characters that editors and web pages put in the place of plain ones, if `text` has any.
std::optional<std::string_view> find_lookalike(std::string_view text);

}  // namespace convoy
