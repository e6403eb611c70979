#include "data/memory_table.h"

#include <utility>

#include "data/sources/column_choice.h"

namespace convoy {

class MemoryTable::Tail final : public Source {
 public:
  Tail(std::shared_ptr<const Contents> contents, int64_t first) : contents_(std::move(contents)), first_(first) {
    for (size_t i = 0; i < contents_->inputs.size(); ++i) {
      columns_.push_back(in_row(*this, 0, i, [&] { return column_like(cell(0, i), contents_->inputs[i]); }));
    }
  }

  int64_t rows() const override { return std::ssize(contents_->rows) - first_; }
  const std::vector<Column>& columns() const override { return columns_; }
  int64_t resident_bytes() const override { return 0; }

  /// Whoever asks for a row's problem knows the row.
  std::string locate(int64_t /*row*/, size_t column) const override {
    return fmt::format("column {:?}", contents_->fields[column].name);
  }

  void read(int64_t row, std::span<const std::span<float>> values, std::string& /*scratch*/) const override {
    for (size_t i = 0; i < columns_.size(); ++i) {
      if (columns_[i].holds_images || values[i].empty()) continue;
      in_row(*this, row, i, [&] { decode_numbers(cell(row, i), columns_[i], values[i]); });
    }
  }

  std::string_view read_image(int64_t row, size_t column, std::string& /*scratch*/) const override {
    return in_row(*this, row, column, [&] { return image_in(cell(row, column)); });
  }

 private:
  Cell cell(int64_t row, size_t column) const { return contents_->cell(first_ + row, column); }

  std::shared_ptr<const Contents> contents_;
  int64_t first_;
  std::vector<Column> columns_;
};

MemoryTable::MemoryTable(std::string_view stream, std::span<const std::string> inputs) {
  contents_->inputs.assign(inputs.begin(), inputs.end());
  const auto choose = [&](const std::vector<TableField>& fields) {
    const Opening opening = {.uri = "the table", .inputs = inputs, .required = inputs.size(), .notify = ignore_notice};
    std::vector<size_t> chosen = choose_columns(stored_columns(fields), opening);
    for (const size_t place : chosen) {
      const TableField& field = contents_->fields.emplace_back(fields[place]);
      if (field.kind == TableField::Kind::file || field.kind == TableField::Kind::numbers) continue;
      throw InputError("column {:?} has the type {}, which holds neither images nor numbers", field.name,
                       field.description);
    }
    return chosen;
  };
  arrow_module().read_stream(stream, choose, [&](std::span<const TableCell> cells) {
    std::vector<Value>& row = contents_->rows.emplace_back();
    for (const TableCell& cell : cells) {
      row.push_back({std::string(cell.problem), cell.dims, std::string(cell.parts.empty() ? "" : cell.parts[0])});
    }
  });
}

std::shared_ptr<const Source> MemoryTable::from(int64_t first) const {
  return std::make_shared<Tail>(contents_, first);
}

Cell MemoryTable::Contents::cell(int64_t row, size_t column) const {
  const Value& value = rows[row][column];
  if (!value.problem.empty()) throw InputError("{}", value.problem);
  if (fields[column].kind == TableField::Kind::file) return cell_of_file(value.bytes);
  return StoredArray{.shape = Shape(value.dims), .type = fields[column].type, .bytes = value.bytes};
}

}  // namespace convoy
