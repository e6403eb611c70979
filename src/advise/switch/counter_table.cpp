#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <optional>
#include <span>

#include "advise/switch/formats.h"
#include "core/words.h"
#include "data/sources/delimited.h"

namespace convoy {
namespace {

constexpr size_t kMaxTitles = 20;
constexpr auto kTimeWords =
    std::to_array<std::string_view>({"time", "timestamp", "ts", "t", "datetime", "epoch", "date"});
constexpr auto kNameHeadings =
    std::to_array<std::string_view>({"path", "counter", "metric", "field", "leaf", "counter name", "metric name"});

bool has_word(std::string_view heading, const auto& words) {
  const std::vector<std::string> own = words_of_name(heading);
  return std::ranges::find_first_of(own, words) != own.end();
}

std::string plain(std::string_view heading) { return fmt::to_string(fmt::join(words_of_name(heading), " ")); }

struct Columns {
  std::vector<std::string> headings;
  size_t time = 0;
  double time_unit = 1;        ///< Of times that count from the run's start.
  std::optional<size_t> date;  ///< If it stands apart from the time of day.
  std::optional<size_t> name;  ///< Of the counter in each row. If there is none, each has a column.
  std::vector<size_t> labels;
  std::vector<size_t> values;
};

/// Nothing unless the row is a header: one that has a time and a counter.
std::optional<Columns> find_columns(const std::vector<std::string>& headings) {
  Columns columns{.headings = headings};
  std::optional<size_t> time;
  bool has_counter = false;
  for (size_t i = 0; i < headings.size(); ++i) {
    const std::string heading = plain(headings[i]);
    if (heading == "date") {
      columns.date = i;
    } else if (!time && has_word(heading, kTimeWords) && !meaning_of(headings[i])) {
      time = i;
    } else if (is_among(heading, kNameHeadings)) {
      columns.name = i;
    } else if (CounterPlace().take_label(headings[i], "")) {
      columns.labels.push_back(i);
    } else if (!heading.empty()) {
      columns.values.push_back(i);
      has_counter = has_counter || meaning_of(CounterPlace().below(headings[i]).name);
    }
  }
  if (columns.name) std::erase_if(columns.values, [&](size_t i) { return !plain(headings[i]).starts_with("val"); });
  if (!time) std::swap(time, columns.date);
  if (!time || !(columns.name ? !columns.values.empty() : has_counter)) return std::nullopt;
  columns.time = *time;
  for (const auto& [word, unit] : {std::pair("ms", 1e-3), {"us", 1e-6}, {"ns", 1e-9}}) {
    if (is_among(word, words_of_name(headings[*time]))) columns.time_unit = unit;
  }
  return columns;
}

/// Whether the numbers have decimal commas, which one of them must show.
bool has_decimal_commas(std::span<const TextRow> rows, const Columns& columns) {
  return std::ranges::any_of(rows, [&](const TextRow& row) {
    const auto shows = [&](size_t i) { return i < row.fields.size() && decimal_mark_of(row.fields[i]) == ','; };
    return shows(columns.time) || std::ranges::any_of(columns.values, shows);
  });
}

/// The digits are kept as text, since a double cannot hold a counter of 64 bits.
std::string with_decimal_point(std::string number) {
  if (parse_decimal(number, ',')) std::erase(number, '.');
  std::ranges::replace(number, ',', '.');
  return number;
}

void read_row(std::vector<std::string> fields, const Columns& columns, bool has_commas, TimestampParser& times,
              Readings& readings) {
  while (fields.size() > columns.headings.size() && fields.back().empty()) fields.pop_back();
  if (fields.size() > columns.headings.size()) {
    throw InputError("it has {} fields, but the header has {}", fields.size(), columns.headings.size());
  }
  fields.resize(columns.headings.size());
  const auto number = [&](size_t i) { return has_commas ? with_decimal_point(fields[i]) : fields[i]; };
  const double time =
      times.parse((columns.date ? fields[*columns.date] + ' ' : "") + number(columns.time), columns.time_unit);
  CounterPlace place;
  for (const size_t i : columns.labels) place.take_label(columns.headings[i], fields[i]);
  for (const size_t i : columns.values) {
    const CounterPlace counter = place.below(columns.name ? fields[*columns.name] : columns.headings[i]);
    if (counter.port.empty() && !fields[i].empty() && meaning_of(counter.name)) {
      throw InputError("it names no port; give that in a column headed port or interface");
    }
    readings.add(counter, time, number(i));
  }
}

}  // namespace

void read_counter_table(std::string_view text, TimestampParser& times, Readings& readings, const Notify& notify) {
  const std::vector<TextRow> all = split_rows(text, guess_delimiter(text));
  std::span<const TextRow> rows = all;
  std::optional<Columns> columns;
  for (size_t i = 0; i <= kMaxTitles && !rows.empty() && !columns; ++i, rows = rows.subspan(1)) {
    columns = find_columns(rows.front().fields);
  }
  if (!columns) {
    throw InputError("it is not JSON, and no line at its top is a header such as time,port,out_octets,ecn_marked_pkts");
  }
  const bool has_commas = has_decimal_commas(rows, *columns);
  for (const TextRow& row : rows) {
    if (row.fields == columns->headings || row.fields[0].starts_with('#')) continue;
    const std::string where = fmt::format("line {}", row.line);
    const bool has_time =
        columns->time < row.fields.size() && row.fields[columns->time].find_first_of("0123456789") != std::string::npos;
    const bool is_cut = row.fields.size() < columns->headings.size() && !text.ends_with('\n');
    if (&row == &rows.back() && (!has_time || is_cut)) {  // A total, or a line that was still being written.
      return notify(fmt::format("passed over the last row, at {}, which is not a whole reading", where));
    }
    in_context(where, [&] { read_row(row.fields, *columns, has_commas, times, readings); });
  }
}

}  // namespace convoy
