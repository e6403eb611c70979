#include "data/sources/delimited.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <utility>

#include "core/error.h"
#include "core/words.h"

namespace convoy {
namespace {

/// The later ones are likelier to stand within a field.
constexpr auto kDelimiters = std::to_array<std::string_view>({"\t", "::", ";", "|", ",", " "});

bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\r'; }

/// How well a delimiter fits: the most rows that it parts into one number of fields, and whether that is over two.
std::pair<int64_t, bool> fit_of(std::string_view text, std::string_view delimiter) {
  constexpr int kProbedRows = 200;
  FieldSplitter splitter(delimiter);
  std::map<size_t, int64_t> rows_of_width;
  try {
    for (int row = 0; row < kProbedRows && !text.empty(); ++row, text.remove_prefix(text.empty() ? 0 : 1)) {
      ++rows_of_width[splitter.take_row(text).size()];
    }
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): the rows before it must do.
  }
  std::pair<int64_t, bool> best;
  for (const auto [width, rows] : rows_of_width) {
    if (width > 1) best = std::max(best, {rows, width > 2});
  }
  return best;
}

std::optional<double> parse_plain(std::string_view text) {
  const std::optional<double> number = as_number<double>(text);
  return number && std::isfinite(*number) ? number : std::nullopt;
}

/// Whether the digits before a decimal mark are like 1,234,567.
bool is_grouped(std::string_view whole, char separator) {
  if (whole.starts_with('-')) whole.remove_prefix(1);
  if (whole.size() % 4 == 0 || whole.starts_with('0')) return false;
  for (size_t i = 0; i < whole.size(); ++i) {
    if ((whole.size() - i) % 4 == 0 ? whole[i] != separator : whole[i] < '0' || whole[i] > '9') return false;
  }
  return true;
}

}  // namespace

std::string take_quoted(std::string_view& text) {
  std::string field;
  for (;; field += '"') {
    const size_t end = text.substr(0, kMaxRowBytes).find('"', 1);
    if (end == std::string_view::npos) throw InputError("a quotation mark is not closed");
    field += text.substr(1, end - 1);
    text.remove_prefix(end + 1);
    if (!text.starts_with('"')) return field;
  }
}

std::string_view FieldSplitter::take_field(std::string_view& text) {
  const char first = delimiter_[0];
  while (!text.empty() && is_blank(text[0]) && (text[0] != first || first == ' ')) text.remove_prefix(1);
  std::string* const quoted = text.starts_with('"') ? &unquoted_.emplace_back(take_quoted(text)) : nullptr;

  const auto ends_at = [&](size_t i) {
    return text[i] == '\n' || (text[i] == first && (delimiter_.size() == 1 || text.substr(i).starts_with(delimiter_)));
  };
  size_t end = 0;
  while (end < text.size() && !ends_at(end)) ++end;
  std::string_view field = text.substr(0, end);
  text.remove_prefix(end);
  while (!field.empty() && is_blank(field.back())) field.remove_suffix(1);
  return quoted != nullptr ? quoted->append(field) : field;
}

std::span<const std::string_view> FieldSplitter::take_row(std::string_view& text) {
  fields_.clear();
  if (!unquoted_.empty()) unquoted_.clear();
  for (;; text.remove_prefix(delimiter_.size())) {
    fields_.push_back(take_field(text));
    if (text.empty() || text[0] == '\n') return fields_;
  }
}

std::vector<TextRow> split_rows(std::string_view text, std::string_view delimiter, size_t limit) {
  FieldSplitter splitter(delimiter);
  std::vector<TextRow> rows;
  int64_t line = 1;
  for (std::string_view rest = text; !rest.empty() && rows.size() < limit;) {
    const size_t offset = text.size() - rest.size();
    const auto fields = in_context(fmt::format("line {}", line), [&] { return splitter.take_row(rest); });
    if (!std::ranges::all_of(fields, &std::string_view::empty)) {
      rows.push_back({line, offset, {fields.begin(), fields.end()}});
    }
    rest.remove_prefix(rest.empty() ? 0 : 1);
    line += std::count(text.begin() + offset, rest.begin(), '\n');
  }
  return rows;
}

std::string_view guess_delimiter(std::string_view text) {
  std::string_view best = ",";
  std::pair<int64_t, bool> best_fit;
  for (const std::string_view delimiter : kDelimiters) {
    const auto fit = fit_of(text, delimiter);
    // Names and times hold blanks, so those must part far more rows than any other.
    if (delimiter == " " ? fit.first <= 2 * best_fit.first : fit <= best_fit) continue;
    best = delimiter;
    best_fit = fit;
  }
  return best;
}

char decimal_mark_of(std::string_view field) {
  const bool with_point = parse_decimal(field, '.').has_value();
  if (with_point == parse_decimal(field, ',').has_value()) return 0;
  return with_point ? '.' : ',';
}

std::optional<double> parse_decimal(std::string_view field, char mark) {
  if (field.starts_with('+') && !field.starts_with("+-")) field.remove_prefix(1);
  const auto holds = [&](char c) { return std::ranges::find(field, c) != field.end(); };
  if (!holds(',') && (mark == '.' || !holds('.'))) return parse_plain(field);
  if (mark == 0) {
    mark = decimal_mark_of(field);
    if (mark == 0) return std::nullopt;
  }
  const char separator = mark == '.' ? ',' : '.';
  const size_t point = std::min(field.find(mark), field.size());
  if (holds(separator) && (field.rfind(separator) > point || !is_grouped(field.substr(0, point), separator))) {
    return std::nullopt;
  }
  std::string plain(field);
  std::erase(plain, separator);
  std::ranges::replace(plain, mark, '.');
  return parse_plain(plain);
}

}  // namespace convoy
