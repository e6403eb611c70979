#include "data/sources/list_rows.h"

#include <algorithm>
#include <array>

#include "core/error.h"
#include "core/words.h"
#include "data/sources/cell.h"
#include "data/sources/delimited.h"

namespace convoy {
namespace {

constexpr size_t kMaxTitles = 8;
constexpr std::string_view kDelimiters = "\t;,|";
constexpr std::string_view kSeparators = "\t;,| ";

/// Those that cannot be decoded too, so that their errors name the cause.
constexpr auto kEndings =
    std::to_array<std::string_view>({"jpg", "jpeg", "png", "npy", "bmp", "gif", "tif", "tiff", "webp"});

/// Where the first name with one of these endings ends, or zero.
size_t end_of_file_name(std::string_view line) {
  for (size_t dot = line.find('.'); dot != std::string_view::npos; dot = line.find('.', dot + 1)) {
    const std::string_view after = line.substr(dot + 1, 5);
    const std::string_view ending = after.substr(0, after.find_first_of("\t;,| \""));
    if (is_among(lower_case(ending), kEndings)) return dot + 1 + ending.size();
  }
  return 0;
}

std::vector<std::string> take_fields(std::string_view& text, char delimiter) {
  FieldSplitter splitter({&delimiter, 1});
  std::vector<std::string> fields;
  for (const std::string_view cell : splitter.take_row(text)) {
    std::string& field = fields.emplace_back(trimmed(cell));
    // Where semicolons part the fields, a comma is the decimal mark.
    if (delimiter == ';' && std::ranges::count(field, ',') == 1 && field.find_first_of(". ") == std::string::npos &&
        parse_numbers(field)) {
      std::ranges::replace(field, ',', '.');
    }
  }
  return fields;
}

std::vector<std::string> fields_of(std::string_view line, char delimiter) { return take_fields(line, delimiter); }

void drop_empty_ends(std::vector<std::string>& fields, size_t least) {
  while (fields.size() > least && fields.back().empty()) fields.pop_back();
}

}  // namespace

ListRows::ListRows(std::string_view text, IsSample is_sample) : rest_(text), is_sample_(std::move(is_sample)) {
  while (reach_row() && !(is_list_ = starts_rows(peek_line())) && titles_.size() < kMaxTitles) {
    titles_.push_back(peek_line());
    advance(titles_.back().size());
  }
  if (!is_list_) rest_ = {};
  if (is_list_ && !titles_.empty()) take_header();
}

bool ListRows::names_sample(std::string_view field) const {
  return !field.empty() && (end_of_file_name(field) > 0 || is_sample_(field));
}

bool ListRows::starts_rows(std::string_view line) const {
  line = trimmed(line.substr(0, kMaxRowBytes));
  return names_sample(line) || names_sample(trimmed(line.substr(0, line.find_last_of(kSeparators)))) ||
         names_sample(line.substr(0, line.find_first_of(kSeparators)));
}

/// The line above the first row is a header if a delimiter parts both, or if blanks part both alike.
void ListRows::take_header() {
  const std::string_view title = titles_.back().substr(0, kMaxRowBytes);
  const std::string_view row = peek_line().substr(0, kMaxRowBytes);
  for (const char delimiter : kDelimiters) {
    if (row.find(delimiter) == std::string_view::npos) continue;
    if (std::ranges::count(title, delimiter) > std::ranges::count(title, delimiter_)) delimiter_ = delimiter;
  }
  std::vector<std::string> header =
      fields_of(delimiter_ != 0 ? title : trimmed(title), delimiter_ != 0 ? delimiter_ : ' ');
  if (delimiter_ == 0 && header.size() != split_after_file(trimmed(row)).size()) return;
  drop_empty_ends(header, 1);
  titles_.pop_back();
  if (header.size() == 1 && delimiter_ != 0) {  // A title, which a spreadsheet has padded with empty cells.
    titles_.push_back(title);
    delimiter_ = 0;
    return;
  }
  header_ = std::move(header);
  if (delimiter_ != 0) prefer_earlier_header();
}

/// Below a line with as many fields, the supposed header is a row that names no file, and must not vanish.
void ListRows::prefer_earlier_header() {
  for (size_t i = 0; i < titles_.size(); ++i) {
    const std::string_view title = titles_[i];
    std::vector<std::string> fields = fields_of(title.substr(0, kMaxRowBytes), delimiter_);
    drop_empty_ends(fields, 1);
    if (fields.size() != header_.size()) continue;
    header_ = std::move(fields);
    titles_.resize(i);
    next_line_ -= std::count(title.begin(), rest_.begin(), '\n');
    rest_ = {title.begin(), rest_.end()};
    return advance(title.size());
  }
}

void ListRows::advance(size_t count) {
  count = std::min(count + 1, rest_.size());
  next_line_ += std::ranges::count(rest_.substr(0, count), '\n');
  rest_.remove_prefix(count);
}

/// Passes over comments and empty rows. A file's name may start with '#' too, but not with a blank after it.
bool ListRows::reach_row() {
  for (; !rest_.empty(); advance(peek_line().size())) {
    const std::string_view line = trimmed(peek_line(), "\t;,| \"");
    const bool is_comment = line.starts_with('#') && !is_sample_(line.substr(0, end_of_file_name(line)));
    if (!line.empty() && !is_comment) return true;
  }
  return false;
}

/// A name may hold blanks and commas, so its ending shows where it stops. Without one, Caffe's rule holds: the last
/// blank.
std::vector<std::string> ListRows::split_after_file(std::string_view line) const {
  std::string file;
  if (line.starts_with('"')) {
    file = take_quoted(line);
  } else {
    size_t end = end_of_file_name(line);
    if (end == 0) end = is_sample_(line) ? line.size() : std::min(line.find_last_of(kSeparators), line.size());
    file = trimmed(line.substr(0, end));
    line.remove_prefix(end);
  }
  line.remove_prefix(std::min(line.find_first_not_of(' '), line.size()));
  const bool is_delimited = !line.empty() && kDelimiters.find(line[0]) != std::string_view::npos;
  std::vector<std::string> fields;
  if (is_delimited) {
    fields = fields_of(line.substr(1), line[0]);
  } else {
    fields = parse_numbers(line) && !line.starts_with('[') ? fields_of(line, ' ') : fields_of(line, '\t');
  }
  fields.insert(fields.begin(), std::move(file));
  drop_empty_ends(fields, 1);
  return fields;
}

bool ListRows::next(std::vector<std::string>& fields) {
  if (!reach_row()) return false;
  line_ = next_line_;
  if (peek_line().size() > kMaxRowBytes)
    throw InputError("the line is longer than the limit of {} bytes", kMaxRowBytes);
  if (delimiter_ == 0) {
    fields = split_after_file(trimmed(peek_line()));
    advance(peek_line().size());
  } else {
    std::string_view after = rest_;
    fields = take_fields(after, delimiter_);
    advance(rest_.size() - after.size());
  }
  if (header_.empty()) return true;
  drop_empty_ends(fields, header_.size());
  if (fields.size() > header_.size()) {
    throw InputError("it has {} fields, but the header has {}; put one that holds the delimiter in quotation marks",
                     fields.size(), header_.size());
  }
  fields.resize(header_.size());
  return true;
}

}  // namespace convoy
