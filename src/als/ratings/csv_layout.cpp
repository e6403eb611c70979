#include "als/ratings/csv_layout.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <span>

#include "als/ratings/ids.h"
#include "core/words.h"
#include "data/sources/delimited.h"

namespace convoy::als {
namespace {

using Rows = std::span<const TextRow>;

constexpr size_t kProbedRows = 1000;
constexpr size_t kMaxTitles = 20;
constexpr auto kGaps = std::to_array<std::string_view>({"na", "n/a", "#n/a", "nan", "null", "none", "inf", "?", "-"});

bool is_number(std::string_view cell) { return parse_decimal(cell, '.') || parse_decimal(cell, ','); }

/// Without the empty cells at its end, with which spreadsheets pad.
size_t width_of(const TextRow& row) {
  return std::ranges::find_if_not(row.fields.rbegin(), row.fields.rend(), &std::string::empty).base() -
         row.fields.begin();
}

/// The head may end within quotation marks. If a mark is never closed, the reader tells of it in its turn.
std::vector<TextRow> first_rows(std::string_view head, std::string_view delimiter) {
  for (size_t limit = kProbedRows;; limit /= 2) {
    try {
      std::vector<TextRow> rows = split_rows(head, delimiter, limit);
      for (TextRow& row : rows) row.fields.resize(width_of(row));
      return rows;
    } catch (const InputError&) {
      if (limit == 1) throw;
    }
  }
}

size_t usual_width(Rows rows) {
  std::map<size_t, int64_t, std::greater<>> counts;
  for (const TextRow& row : rows) ++counts[row.fields.size()];
  return counts.empty() ? 0 : std::ranges::max_element(counts, {}, [](auto& count) { return count.second; })->first;
}

/// Whether a row has what only ratings have: a number, the mark of a gap, or a cell that comes again in its column.
bool holds_data(const TextRow& row, Rows below) {
  for (size_t i = 0; i < row.fields.size(); ++i) {
    const std::string& cell = row.fields[i];
    const auto repeats = [&](const TextRow& other) {
      return i < other.fields.size() && other.fields[i] == cell && other.fields != row.fields;
    };
    if (is_number(cell) || is_among(lower_case(cell), kGaps)) return true;
    if (!cell.empty() && std::ranges::any_of(below, repeats)) return true;
  }
  return false;
}

/// The rows at the front that are comments, or are narrower than the table and hold no data.
size_t count_titles(Rows rows) {
  const size_t width = usual_width(rows);
  size_t count = 0;
  for (; count < std::min(rows.size(), kMaxTitles); ++count) {
    const TextRow& row = rows[count];
    const bool is_comment = row.fields[0] == "#" || row.fields[0].starts_with("# ");
    if (!is_comment && (row.fields.size() >= width || holds_data(row, rows.subspan(count + 1)))) break;
  }
  return count;
}

/// The first of the rows that may be a header to have these names, or the end.
Rows::iterator find_header(Rows rows, const auto& has_names) {
  const Rows front = rows.first(std::min(rows.size(), kMaxTitles + 1));
  const size_t width = usual_width(rows);
  for (size_t i = 0; i < front.size(); ++i) {
    if (has_names(front[i].fields)) return rows.begin() + static_cast<ptrdiff_t>(i);
    if (front[i].fields.size() >= width && std::ranges::any_of(front[i].fields, is_number)) break;
  }
  return rows.end();
}

/// For a first row whose names, if they are names, are not usual ones.
bool starts_with_header(Rows rows, const Wanted& wanted) {
  if (rows.empty() || holds_data(rows[0], rows.subspan(1))) return false;
  if (rows.size() == 1) return rows[0].fields.size() > kRating;
  if (std::ranges::any_of(rows[1].fields, is_number)) return true;
  if (wanted.is_list || !wanted.picks.empty()) return false;
  throw InputError(
      "cannot tell whether line {} is a header, since no column holds numbers; write #1+2 after the path if it is "
      "none, or else #{:.40}+{:.40}",
      rows[0].line, rows[0].fields[0], rows[0].fields.back());
}

/// 1,2,3,5 is a rating of 3 with something after it, or of 3.5.
void expect_no_split_decimals(Rows rows) {
  const auto could_be = [](const TextRow& row) {
    if (row.fields.size() != 4 || !plain_integer(row.fields[kRating])) return false;
    return row.fields[3].size() <= 2 && row.fields[3].find_first_not_of("0123456789") == std::string::npos;
  };
  const auto is_whole = [](const TextRow& row) { return row.fields.size() == 3; };
  const auto example = std::ranges::find_if(rows, could_be);
  if (example == rows.end() || !std::ranges::all_of(rows, [&](auto& row) { return could_be(row) || is_whole(row); })) {
    return;
  }
  throw InputError(
      "line {} ends in \"{},{}\", which is either a rating with a decimal comma or two columns; save the file with "
      "semicolons or decimal points, or write #1+2+3 after the path if the rating is the third column",
      example->line, example->fields[kRating], example->fields[3]);
}

/// Without a header, a last column may be empty in most rows.
size_t headless_width(std::string_view head, std::string_view delimiter, Rows rows) {
  if (rows.empty()) return 0;
  const size_t usual = usual_width(rows);
  std::string_view text = head.substr(std::ranges::find(rows, usual, width_of)->offset);
  const size_t cells = FieldSplitter(delimiter).take_row(text).size();
  size_t width = usual;
  for (const TextRow& row : rows) width = std::max(width, row.fields.size() <= cells ? row.fields.size() : 0);
  return width;
}

CsvLayout complete(std::string_view delimiter, Columns columns, Rows above, Rows body) {
  CsvLayout layout{delimiter, std::move(columns)};
  if (!above.empty()) {
    layout.lines_above = above.back().line;
    for (const std::string& cell : above.back().fields) layout.lines_above += std::ranges::count(cell, '\n');
  }
  if (!layout.columns.has_ratings()) return layout;
  const size_t place = layout.columns.places[kRating];
  for (auto row = body.begin(); row != body.end() && layout.decimal_mark == 0; ++row) {
    if (place < row->fields.size()) layout.decimal_mark = decimal_mark_of(row->fields[place]);
  }
  return layout;
}

/// In a list of ids, blanks part nothing.
std::string_view delimiter_of(std::string_view head, bool is_list) {
  const std::string_view delimiter = guess_delimiter(head);
  return is_list && delimiter == " " ? "," : delimiter;
}

}  // namespace

CsvLayout find_layout(std::string_view head, const Wanted& wanted, const Notify& notify) {
  const std::string_view delimiter = delimiter_of(head, wanted.is_list);
  const std::vector<TextRow> probed = first_rows(head, delimiter);
  const Rows rows = probed;
  const auto named = find_header(rows, [&](const auto& cells) { return names_columns(cells, wanted); });
  const size_t titles = named != rows.end() ? named - rows.begin() : count_titles(rows);
  const bool has_header = named != rows.end() || starts_with_header(rows.subspan(titles), wanted);
  const Rows above = rows.first(titles + (has_header ? 1 : 0));
  const Rows body = rows.subspan(above.size());

  if (titles > 0) notify(fmt::format("passed over {} line(s) of titles, from {:.60?}", titles, rows[0].fields[0]));
  if (!has_header && wanted.picks.empty() && !wanted.is_list && delimiter == ",") expect_no_split_decimals(body);
  Columns columns = has_header ? choose_columns(above.back().fields, above.back().fields.size(), wanted, notify)
                               : choose_columns({}, headless_width(head, delimiter, body), wanted, notify);
  columns.has_titles = titles > 0;
  return complete(delimiter, std::move(columns), above, body);
}

CsvLayout follow_layout(std::string_view head, const Columns& first) {
  const std::string_view delimiter = delimiter_of(head, first.places.size() == 1);
  const std::vector<TextRow> probed = first_rows(head, delimiter);
  const Rows rows = probed;
  const auto named = find_header(rows, [&](const auto& cells) { return first.under(cells).has_value(); });
  if (named != rows.end()) {
    return complete(delimiter, *first.under(named->fields), {rows.begin(), named + 1}, {named + 1, rows.end()});
  }
  const size_t titles = first.has_titles ? count_titles(rows) : 0;
  if (titles < rows.size() && names_columns(rows[titles].fields, {})) {
    throw InputError("it has the columns {::?}, unlike the first file", rows[titles].fields);
  }
  return complete(delimiter, first, rows.first(titles), rows.subspan(titles));
}

}  // namespace convoy::als
