#include "als/ratings/spreadsheet.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "als/ratings/ids.h"
#include "core/error.h"
#include "core/words.h"
#include "data/sources/delimited.h"

namespace convoy::als {
namespace {

/// Longer numbers are shown, and saved again, as 1.23457E+11.
constexpr size_t kMaxShownDigits = 11;

constexpr auto kMonths =
    std::to_array<std::string_view>({"january", "february", "march", "april", "may", "june", "july", "august",
                                     "september", "october", "november", "december"});

bool is_letter(unsigned char c) { return c >= 0x80 || std::isalpha(c) != 0; }

}  // namespace

bool needs_text_mark(std::string_view id) {
  if (id.empty()) return false;
  if (!is_letter(id[0])) return id[0] == '-' || id.size() > kMaxShownDigits || !plain_integer(id);
  const std::string word = lower_case({id.begin(), std::ranges::find_if_not(id, is_letter)});
  if (word.size() == id.size()) return word == "true" || word == "false";
  const bool is_month =
      word.size() >= 3 && std::ranges::any_of(kMonths, [&](auto one) { return one.starts_with(word); });
  return is_month && std::ranges::none_of(id.substr(word.size()), is_letter);
}

std::string_view id_in_cell(std::string_view cell) {
  if (cell.starts_with(kTextMark) && needs_text_mark(cell.substr(1))) return cell.substr(1);
  if (cell.size() > 3 && cell.starts_with("=\"") && cell.ends_with('"')) return cell.substr(2, cell.size() - 3);
  const size_t plus = cell.find('+');
  if (plus != std::string_view::npos && plus > 0 && (parse_decimal(cell, '.') || parse_decimal(cell, ','))) {
    throw InputError(
        "is {}, which a spreadsheet has rounded, so that different ids may have become one; export the "
        "table again with its ids as text",
        cell);
  }
  return cell;
}

}  // namespace convoy::als
