#include <fmt/compile.h>

#include <algorithm>
#include <cmath>

#include "data/writers/writers.h"
#include "storage/atomic_file.h"

namespace convoy {
namespace {

class JsonLinesWriter final : public TableWriter {
 public:
  JsonLinesWriter(const std::filesystem::path& path, std::vector<TableColumn> columns)
      : file_(path), columns_(std::move(columns)) {}

  void append(int64_t rows, std::span<const TableValues> columns) override {
    for (int64_t row = 0; row < rows; ++row) {
      for (size_t i = 0; i < columns_.size(); ++i) {
        const Shape& shape = columns_[i].shape;
        text_.push_back(i == 0 ? '{' : ',');
        write(columns_[i].name);
        text_.push_back(':');
        std::visit([&](auto values) { write_array(values.subspan(row * shape.elements()), shape, 0); }, columns[i]);
      }
      text_.append(std::string_view("}\n"));
    }
  }

  void commit() override {
    flush();
    file_.commit();
  }

 private:
  static constexpr size_t kBufferBytes = 1 << 20;

  template <typename T>
  void write_array(std::span<const T> values, const Shape& shape, int axis) {
    if (text_.size() >= kBufferBytes) flush();
    if (axis == shape.rank()) return write(values.front());
    const int64_t stride = shape.elements(axis + 1);
    text_.push_back('[');
    for (int64_t i = 0; i < shape[axis]; ++i) {
      if (i > 0) text_.push_back(',');
      write_array(values.subspan(i * stride), shape, axis + 1);
    }
    text_.push_back(']');
  }

  void write(int64_t value) { fmt::format_to(fmt::appender(text_), FMT_COMPILE("{}"), value); }

  /// The fewest digits that give the same float. A whole one keeps its point, for readers that infer a column's type.
  void write(float value) {
    if (!std::isfinite(value)) return text_.append(std::string_view("null"));
    const size_t start = text_.size();
    fmt::format_to(fmt::appender(text_), FMT_COMPILE("{}"), value);
    const auto marks_real = [](char c) { return c == '.' || c == 'e'; };
    if (std::none_of(text_.begin() + start, text_.end(), marks_real)) text_.append(std::string_view(".0"));
  }

  void write(const std::string& value) {
    text_.push_back('"');
    for (const char c : value) {
      if (c == '"' || c == '\\') text_.push_back('\\');
      if (static_cast<unsigned char>(c) < ' ') {
        fmt::format_to(fmt::appender(text_), "\\u{:04x}", int{c});
      } else {
        text_.push_back(c);
      }
    }
    text_.push_back('"');
  }

  void flush() {
    file_.append({text_.data(), text_.size()});
    text_.clear();
  }

  AtomicFile file_;
  std::vector<TableColumn> columns_;
  fmt::memory_buffer text_;
};

}  // namespace

std::unique_ptr<TableWriter> open_json_lines_writer(const std::filesystem::path& path,
                                                    const std::vector<TableColumn>& columns) {
  return std::make_unique<JsonLinesWriter>(path, columns);
}

}  // namespace convoy
