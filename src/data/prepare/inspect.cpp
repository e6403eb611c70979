#include "data/prepare/inspect.h"

#include <cmath>

#include "data/prepare/picture.h"

namespace convoy {
namespace {

constexpr size_t kMaxCountedClasses = 1 << 16;

std::string kind_of(const Source::Column& column, bool is_label) {
  if (column.holds_images) return column.holds_masks ? "mask" : "image";
  if (column.holds_tags) return "tags";
  const bool is_whole = column.type.kind != NumberType::Kind::real && column.type.kind != NumberType::Kind::bfloat;
  return is_label && is_whole && column.shape.elements() == 1 ? "class" : "array";
}

ColumnSummary summarize_image(std::string_view file, bool is_mask, RowReader& reader) {
  ColumnSummary summary;
  if (!is_mask) {
    const ImageHeader header = verify_image(file, reader);
    summary.largest = {header.channels, header.height, header.width};
    return summary;
  }
  std::vector<uint16_t> classes;
  const ImageHeader header = decode_mask(file, classes);
  summary.largest = {1, header.height, header.width};
  std::vector<int64_t> counts(std::ranges::max(classes) + 1);
  for (const uint16_t number : classes) ++counts[number];
  for (int64_t number = 0; number < std::ssize(counts); ++number) {
    if (counts[number] > 0) summary.counts[number] = counts[number];
  }
  return summary;
}

/// Of one cell, with its shape in `largest`.
ColumnSummary summarize(RowReader& reader, int64_t row, size_t index, const std::string& kind) {
  const Source::Column& column = reader.source.columns()[index];
  if (column.holds_images) {
    return reader.with_image(row, index, [&](auto file) { return summarize_image(file, column.holds_masks, reader); });
  }
  ColumnSummary summary{.largest = column.shape.dims()};
  const std::vector<float>& values = reader.values[index];
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    if (!std::isfinite(values[i]))
      throw InputError("{}: holds the value {}", reader.source.locate(row, index), values[i]);
    summary.least = std::min(summary.least, values[i]);
    summary.most = std::max(summary.most, values[i]);
    if (column.holds_tags && values[i] != 0) summary.counts[i] = 1;
  }
  if (kind == "class") summary.counts[std::llround(values[0])] = 1;
  return summary;
}

void merge(ColumnSummary& total, const ColumnSummary& cell) {
  if (total.largest.empty()) total.smallest = total.largest = cell.largest;
  for (size_t axis = 0; axis < cell.largest.size(); ++axis) {
    total.smallest[axis] = std::min(total.smallest[axis], cell.largest[axis]);
    total.largest[axis] = std::max(total.largest[axis], cell.largest[axis]);
  }
  total.least = std::min(total.least, cell.least);
  total.most = std::max(total.most, cell.most);
  if (total.counts.size() > kMaxCountedClasses) return;
  for (const auto& [number, count] : cell.counts) total.counts[number] += count;
}

void expect_mask_fits(const std::vector<ColumnSummary>& cells, const Source& source, int64_t row) {
  if (!source.columns()[0].holds_images || !source.columns().back().holds_masks) return;
  const std::vector<int64_t>& image = cells[0].largest;
  const std::vector<int64_t>& mask = cells.back().largest;
  if (image[1] == mask[1] && image[2] == mask[2]) return;
  throw InputError("{}: it is {}×{} pixels, but its image is {}×{}", source.locate(row, cells.size() - 1), mask[2],
                   mask[1], image[2], image[1]);
}

}  // namespace

Inspection inspect(const Source& source, PassOptions options) {
  Inspection result;
  for (const Source::Column& column : source.columns()) {
    ColumnSummary summary{.kind = kind_of(column, !result.columns.empty())};
    for (int64_t number = 0; number < std::ssize(column.classes); ++number) summary.counts[number] = 0;
    result.columns.push_back(std::move(summary));
  }
  options.skip_bad = source.rows();
  options.on_damage = [&](const std::string& problem) {
    if (result.problems.size() < Inspection::kMaxProblems) result.problems.push_back(problem);
  };

  Pass pass(source, std::move(options));
  pass.run(
      {0, source.rows()},
      [&](RowReader& reader, int64_t row) {
        std::vector<ColumnSummary> cells(result.columns.size());
        for (size_t i = 0; i < cells.size(); ++i) cells[i] = summarize(reader, row, i, result.columns[i].kind);
        expect_mask_fits(cells, source, row);
        return cells;
      },
      [&](int64_t /*row*/, const std::vector<ColumnSummary>& cells) {
        for (size_t i = 0; i < cells.size(); ++i) merge(result.columns[i], cells[i]);
      });
  result.damaged = pass.skipped();
  for (ColumnSummary& column : result.columns) {
    if (column.counts.size() > kMaxCountedClasses) column.counts.clear();
  }
  return result;
}

}  // namespace convoy
