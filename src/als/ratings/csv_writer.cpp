#include "als/ratings/csv_writer.h"

#include <fmt/compile.h>

#include <cmath>

#include "als/ratings/spreadsheet.h"
#include "storage/atomic_file.h"
#include "storage/text.h"

namespace convoy::als {
namespace {

class CsvWriter final : public TableWriter {
 public:
  CsvWriter(const std::filesystem::path& path, const std::vector<TableColumn>& columns, bool with_byte_order_mark)
      : file_(path), text_(with_byte_order_mark ? kByteOrderMark : "") {
    for (const TableColumn& column : columns) {
      write(column.name);
      text_ += ',';
    }
    text_.back() = '\n';
  }

  void append(int64_t rows, std::span<const TableValues> columns) override {
    constexpr size_t kBufferBytes = 1 << 20;
    for (int64_t row = 0; row < rows; ++row) {
      for (const TableValues& column : columns) {
        std::visit([&](auto values) { write(values[row]); }, column);
        text_ += ',';
      }
      text_.back() = '\n';
      if (text_.size() >= kBufferBytes) flush();
    }
  }

  void commit() override {
    flush();
    file_.commit();
  }

 private:
  void write(int64_t value) { text_ += fmt::format_int(value).c_str(); }

  void write(float value) {
    if (std::isfinite(value)) fmt::format_to(std::back_inserter(text_), FMT_COMPILE("{}"), value);
  }

  /// In quotation marks if it holds any delimiter, since a spreadsheet may split at semicolons or tabs too.
  void write(const std::string& value) {
    const bool is_quoted = value.find_first_of(",;:|\t\r\n\" ") != std::string::npos;
    if (is_quoted) text_ += '"';
    if (needs_text_mark(value)) text_ += kTextMark;
    for (const char c : value) text_.append(c == '"' ? 2 : 1, c);
    if (is_quoted) text_ += '"';
  }

  void flush() {
    file_.append(text_);
    text_.clear();
  }

  AtomicFile file_;
  std::string text_;
};

}  // namespace

std::unique_ptr<TableWriter> open_csv_writer(const std::filesystem::path& path, const std::vector<TableColumn>& columns,
                                             bool with_byte_order_mark) {
  return std::make_unique<CsvWriter>(path, columns, with_byte_order_mark);
}

}  // namespace convoy::als
