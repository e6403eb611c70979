// Ratings in CSV files. A range of bytes stands for the rows that begin in it.

#include <algorithm>
#include <optional>

#include "als/ratings/csv_layout.h"
#include "als/ratings/readers.h"
#include "als/ratings/spreadsheet.h"
#include "core/words.h"
#include "data/sources/byte_stream.h"
#include "data/sources/delimited.h"
#include "storage/text.h"

namespace convoy::als {
namespace {

using Fields = std::span<const std::string_view>;

constexpr int64_t kMaxDecodedBytes = 256 << 20;

/// The text of a file.
class Text {
 public:
  explicit Text(const InputFile& file) : file_(file), is_gzip_(is_gzip(file)) {
    const std::string start = open().read(4096);
    if (start.starts_with("PK\3\4"))
      throw InputError("it is a zip archive or a workbook; unpack it, or save it as CSV");
    const std::optional<std::string> text = decode_text(start);
    if (!text) throw InputError("it is neither Parquet, Arrow nor CSV, plain or in gzip, or its start is damaged");
    if (text->starts_with("{\"") || text->starts_with("[{")) throw InputError("it is JSON; give CSV, Parquet or Arrow");
    const bool is_utf16 = start.substr(0, 4).find('\0') != std::string::npos || start.starts_with("\xFF\xFE") ||
                          start.starts_with("\xFE\xFF");
    const size_t line_end = start.find_first_of("\r\n");
    const bool has_bare_returns = line_end < start.size() - 2 && start.find('\n', line_end) > line_end + 2;
    needs_decoding_ = is_utf16 || has_bare_returns;
  }

  /// Whether reading can begin anywhere.
  bool is_plain() const { return !is_gzip_ && !needs_decoding_; }

  ByteStream open() {
    if (!needs_decoding_) return {file_, is_gzip_};
    if (!decoded_) {
      std::string bytes = ByteStream(file_, is_gzip_).read(kMaxDecodedBytes + 1);
      if (std::ssize(bytes) > kMaxDecodedBytes) {
        throw InputError("the limit for UTF-16, and for lines that end in CR alone, is {} MiB; save it as CSV in UTF-8",
                         kMaxDecodedBytes >> 20);
      }
      decoded_ = decode_text(std::move(bytes)).value_or("");
    }
    return ByteStream(*decoded_);
  }

  /// Its first whole lines.
  std::string head() {
    std::string text = open().read(CsvLayout::kProbedBytes);
    if (const size_t last = text.rfind('\n');
        std::ssize(text) == CsvLayout::kProbedBytes && last != std::string::npos) {
      text.resize(last);
    }
    text.resize(text.find_last_not_of(kEndPadding) + 1);
    while (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
    return text;
  }

 private:
  const InputFile& file_;
  bool is_gzip_;
  bool needs_decoding_ = false;
  std::optional<std::string> decoded_;
};

/// Moves over a stream, and always sees a whole row ahead.
class Window {
 public:
  explicit Window(ByteStream& stream) : stream_(stream) {}

  /// What lies ahead: more than kMaxRowBytes, or all. The caller takes off its front what it has read.
  std::string_view& ahead() {
    constexpr int64_t kPieceBytes = 2 * kMaxRowBytes;
    if (rest_.size() > kMaxRowBytes || has_ended_) return rest_;
    lines_ = lines();
    buffer_.erase(0, buffer_.size() - rest_.size());
    const std::string piece = stream_.read(kPieceBytes);
    has_ended_ = std::ssize(piece) < kPieceBytes;
    return rest_ = buffer_.append(piece);
  }

  void skip_line() {
    size_t end = 0;
    while ((end = ahead().find('\n')) == std::string_view::npos && !rest_.empty()) rest_.remove_prefix(rest_.size());
    if (!rest_.empty()) rest_.remove_prefix(end + 1);
  }

  int64_t offset() const { return stream_.offset() - std::ssize(rest_); }
  /// The line ends that it has passed.
  int64_t lines() const { return lines_ + std::count(buffer_.begin(), buffer_.end() - std::ssize(rest_), '\n'); }

 private:
  ByteStream& stream_;
  std::string buffer_;
  std::string_view rest_;
  int64_t lines_ = 0;  ///< Before the buffer.
  bool has_ended_ = false;
};

class RowReader {
 public:
  RowReader(const CsvLayout& layout, Spool& spool) : layout_(layout), columns_(layout.columns), spool_(spool) {}

  /// Throws an InputError if the row is bad.
  void add(Fields fields) {
    if (fields.size() != columns_.width || fields[columns_.places[kUser]].empty()) {
      if (is_blank(fields)) return;
      expect_width(fields);
    }
    if (repeats_header(fields)) return;
    Role role = kUser;
    try {
      Rating rating{.user = number_of(fields[columns_.places[kUser]], spool_.users), .value = 1};
      if (columns_.places.size() > kItem) rating.item = number_of(fields[columns_.places[role = kItem]], spool_.items);
      if (columns_.has_ratings()) rating.value = value_of(fields[columns_.places[role = kRating]]);
      spool_.add(rating);
    } catch (const InputError& error) {
      throw InputError("the {} {}", kRoleNames[role], error.what());
    }
  }

 private:
  static bool is_blank(Fields fields) {
    return std::ranges::all_of(fields, [](std::string_view field) { return trimmed(field, kEndPadding).empty(); });
  }

  /// With a field too few or too many, any of the others may be in the wrong column.
  void expect_width(Fields fields) const {
    if (fields.size() >= columns_.width && is_blank(fields.subspan(columns_.width))) return;
    const bool has_commas = fields.size() > columns_.width && layout_.delimiter == ",";
    throw InputError("it has {} field(s) between {:?}, but the table has {}{}", fields.size(), layout_.delimiter,
                     columns_.width, has_commas ? "; put a decimal comma, or one in an id, in quotation marks" : "");
  }

  /// As in files that were joined.
  bool repeats_header(Fields fields) const {
    const auto is_name = [&](const std::string& name, int place) { return fields[place] == name; };
    return std::ranges::equal(columns_.names, columns_.places, is_name);
  }

  static int32_t number_of(std::string_view cell, Numbering& numbering) {
    if (const std::optional<int64_t> id = plain_integer(cell)) return numbering.number(*id);
    const std::string_view text = id_in_cell(cell);
    const std::optional<int64_t> id = text.size() < cell.size() ? plain_integer(text) : std::nullopt;
    return id ? numbering.number(*id) : numbering.number(text);
  }

  float value_of(std::string_view cell) const {
    // Only where semicolons part the fields is a point likely to group thousands.
    const bool has_point = layout_.delimiter != ";" && std::ranges::find(cell, ',') == cell.end();
    const char mark = layout_.decimal_mark != 0 ? layout_.decimal_mark : has_point ? '.' : 0;
    std::optional<double> value = parse_decimal(cell, mark);
    if (!value) value = parse_decimal(cell, 0);
    if (value) return rating_of(*value);
    if (cell.empty()) throw InputError("is empty");
    if (!parse_decimal(cell, '.')) throw InputError("is {:.60?}, not a number", cell);
    throw InputError(
        "is {}, whose mark may be a decimal one or may group thousands; write the ratings without groups, and with "
        "other than three decimals",
        cell);
  }

  const CsvLayout& layout_;
  const Columns& columns_;
  Spool& spool_;
};

int64_t offset_of_body(Text& text, const CsvLayout& layout) {
  if (layout.lines_above == 0) return 0;
  ByteStream stream = text.open();
  Window window(stream);
  for (int64_t line = 0; line < layout.lines_above; ++line) window.skip_line();
  return window.offset();
}

}  // namespace

Columns csv_columns(const InputFile& file, const Wanted& wanted, const Notify& notify) {
  return find_layout(Text(file).head(), wanted, notify).columns;
}

PartRead read_csv(const InputFile& file, const Columns& first, Range bytes, Spool& spool) {
  Text text(file);
  if (!text.is_plain() && bytes.begin > 0) return {};
  if (!text.is_plain() || bytes.end == file.size()) bytes.end = std::numeric_limits<int64_t>::max();
  const CsvLayout layout = follow_layout(text.head(), first);
  const int64_t body = bytes.begin < 2 * CsvLayout::kProbedBytes ? offset_of_body(text, layout) : 0;

  ByteStream stream = text.open();
  stream.skip(std::max<int64_t>(0, bytes.begin - 1));
  Window window(stream);
  if (bytes.begin > 0) window.skip_line();
  const int64_t foreign_lines = window.lines();
  while (window.offset() < std::min(body, bytes.end)) window.skip_line();

  FieldSplitter splitter(layout.delimiter);
  RowReader reader(layout, spool);
  PartRead read;
  while (window.offset() < bytes.end && !window.ahead().empty()) {
    std::string_view& ahead = window.ahead();
    std::string_view after = ahead;
    try {
      while (after.starts_with(kByteOrderMark)) after.remove_prefix(kByteOrderMark.size());
      const Fields fields = splitter.take_row(after);
      if (ahead.size() - after.size() > kMaxRowBytes) {
        throw InputError("it is longer than the limit of {} bytes", kMaxRowBytes);
      }
      reader.add(fields);
    } catch (const InputError& error) {
      return {.lines = window.lines() - foreign_lines + 1, .problem = error.what()};
    }
    const std::string_view row = ahead.substr(0, ahead.size() - after.size());
    const size_t last_own = bytes.end - 1 - window.offset();
    ahead.remove_prefix(row.size() + (after.empty() ? 0 : 1));
    if (last_own < row.size() && row.find('\n', last_own) != std::string_view::npos) read.overrun = window.offset();
  }
  read.lines = window.lines() - foreign_lines;
  return read;
}

}  // namespace convoy::als
