#include "data/sources/record_source.h"

#include <optional>

namespace convoy {

void RecordSource::read(int64_t row, std::span<const std::span<float>> values, std::string& scratch) const {
  std::optional<std::string_view> bytes;
  for (size_t i = 0; i < columns_.size(); ++i) {
    if (columns_[i].holds_images || values[i].empty()) continue;
    in_row(*this, row, i, [&] {
      if (!bytes) bytes = record(row, scratch);
      const Cell stored = cell(*bytes, i);
      if (names_[i].empty()) {
        decode_numbers(stored, columns_[i], values[i]);
      } else {
        names_[i].decode(stored, columns_[i], values[i]);
      }
    });
  }
}

std::string_view RecordSource::read_image(int64_t row, size_t column, std::string& scratch) const {
  return in_row(*this, row, column, [&] { return image_in(cell(record(row, scratch), column)); });
}

void RecordSource::scan_column(size_t column, const std::function<void(const Cell&)>& take) const {
  expect({.in_order = true});
  std::string scratch;
  for (int64_t row = 0; row < rows(); ++row) {
    Cell stored;
    try {
      stored = cell(record(row, scratch), column);
    } catch (const InputError&) {
      continue;  // Whoever reads the row hears of it.
    }
    take(stored);
  }
  expect({});
}

void RecordSource::probe_records(size_t column, const std::function<void(std::string_view)>& probe) const {
  std::string scratch;
  const auto probe_row = [&](int64_t row) { probe(record(row, scratch)); };
  in_row(*this, 0, column, [&] { first_sound_row(std::min(rows(), kProbedRows), probe_row); });
}

void RecordSource::add_column(const Opening& opening, const std::string& stored_name,
                              const std::vector<std::string>& classes) {
  const size_t index = columns_.size();
  Column column;
  std::optional<LabelNames> first_label;
  probe_records(index, [&](std::string_view bytes) {
    const Cell first = cell(bytes, index);
    column = column_like(first, opening.inputs[index]);
    if (const auto* label = std::get_if<LabelNames>(&first)) first_label = *label;
  });
  column.stored_name = stored_name;

  ClassNames& names = names_.emplace_back();
  if (first_label) {
    in_context(fmt::format("{}: column {:?}", opening.uri, stored_name), [&] {
      names.assign(classes);
      names.add(*first_label);
      if (classes.empty()) {
        scan_column(index, [&](const Cell& stored) {
          if (const auto* label = std::get_if<LabelNames>(&stored)) names.add(*label);
        });
      }
      names.describe(column);
    });
  } else if (!column.holds_images && !classes.empty()) {
    column.holds_tags = column.shape == Shape{std::ssize(classes)};
    if (column.holds_tags || column.shape.rank() == 0) column.classes = classes;
  }
  columns_.push_back(std::move(column));
}

}  // namespace convoy
