#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// Tables in text, as people and spreadsheets save them. Lines end in "\n" or "\r\n"; decode_text() makes such text of
// any other.

namespace convoy {

inline constexpr size_t kMaxRowBytes = 1 << 20;

/// Splits rows into fields. One in quotation marks may hold delimiters, line ends and doubled marks. Blanks around a
/// field are not part of it.
class FieldSplitter {
 public:
  /// A blank as the delimiter stands for any run of them.
  explicit FieldSplitter(std::string_view delimiter) : delimiter_(delimiter) {}

  /// Takes a row off the front of `text`, and leaves its "\n". The fields last until the next call, if the text does.
  /// Throws an InputError if a quotation mark is not closed within kMaxRowBytes.
  std::span<const std::string_view> take_row(std::string_view& text);

 private:
  std::string_view take_field(std::string_view& text);

  std::string delimiter_;
  std::vector<std::string_view> fields_;
  std::deque<std::string> unquoted_;  ///< The fields that are no part of the text as it stands.
};

/// The field in quotation marks at the front of `text`, in which two of them stand for one.
std::string take_quoted(std::string_view& text);

struct TextRow {
  int64_t line = 0;  ///< Where it begins, from 1.
  size_t offset = 0;
  std::vector<std::string> fields;
};

/// Up to `limit` rows, titles and header too, but not those whose fields are all empty. An InputError names its line.
std::vector<TextRow> split_rows(std::string_view text, std::string_view delimiter, size_t limit = SIZE_MAX);

/// Of tab, "::", semicolon, bar, comma and blank, the one that parts most of the first rows alike; a comma if none
/// parts any.
std::string_view guess_delimiter(std::string_view text);

/// The decimal mark that a number shows: ',' for 3,5 and 1.234.567, and '.' for 0.125. Zero for 12, for 1,234 and
/// 1.234, which could have either, and for what is no number.
char decimal_mark_of(std::string_view field);

/// A finite number with this decimal mark, in which the other mark may group thousands. If `mark` is zero, the field
/// must have no mark or show its own.
std::optional<double> parse_decimal(std::string_view field, char mark);

}  // namespace convoy
