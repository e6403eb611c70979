#include "train/prediction_file.h"

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

#include "data/writers/writers.h"
#include "storage/atomic_file.h"
#include "storage/text.h"
#include "storage/uri.h"

namespace convoy {
namespace {

/// A blob keeps its name, so a column of ours that has the same gets an underscore before it.
std::vector<TableColumn> table_columns(const PredictionFile::Layout& layout) {
  std::vector<TableColumn> blobs(layout.blobs.begin(), layout.blobs.begin() + static_cast<ptrdiff_t>(layout.shown));
  for (TableColumn& blob : blobs) blob.name = escape_non_utf8(blob.name);
  std::vector<TableColumn> columns = {{"id", TableColumn::Type::text}};
  if (layout.ranking) std::ranges::copy(layout.ranking->columns(), std::back_inserter(columns));
  for (TableColumn& column : columns) {
    while (std::ranges::count(blobs, column.name, &TableColumn::name) != 0) column.name.insert(0, "_");
  }
  columns.insert(columns.end(), blobs.begin(), blobs.end());
  return columns;
}

std::map<std::string, std::string> table_metadata(const PredictionFile::Layout& layout) {
  if (!layout.ranking || layout.ranking->names().empty()) return {};
  return {{"classes", nlohmann::json(layout.ranking->names()).dump()}};
}

}  // namespace

bool PredictionFile::is_table(const std::filesystem::path& path) { return extension_of(path) != ".npy"; }

PredictionFile::PredictionFile(const std::filesystem::path& path, const Source& source, Layout layout)
    : source_(source), layout_(std::move(layout)), is_table_(is_table(path)) {
  if (path.has_parent_path()) create_folder(path.parent_path());
  const std::vector<TableColumn> columns = is_table_ ? table_columns(layout_) : layout_.blobs;
  std::ranges::transform(columns, std::back_inserter(names_), &TableColumn::name);
  if (!is_table_) {
    writer_ = open_npy_writer(path, columns.front().shape);
  } else if (extension_of(path) == ".jsonl") {
    writer_ = open_json_lines_writer(path, columns);
  } else {
    writer_ = open_parquet_writer(path, columns, table_metadata(layout_));
  }
}

void PredictionFile::append(const Predictions& predictions) {
  if (predictions.rows.empty()) return;
  is_table_ ? append_to_table(predictions) : append_to_array(predictions);
}

void PredictionFile::commit() {
  if (!is_table_) fill_array_up_to(source_.rows());
  writer_->commit();
}

void PredictionFile::append_to_table(const Predictions& predictions) {
  std::vector<std::string> ids(predictions.rows.size());
  std::ranges::transform(predictions.rows, ids.begin(), [&](int64_t row) { return escape_non_utf8(source_.id(row)); });
  std::vector<TableValues> values = {ids};
  if (layout_.ranking) {
    const auto scores = std::ranges::find(layout_.blobs, layout_.ranking->blob(), &TableColumn::name);
    std::ranges::copy(layout_.ranking->apply(predictions.blobs[scores - layout_.blobs.begin()]),
                      std::back_inserter(values));
  }
  std::ranges::copy(std::span(predictions.blobs).first(layout_.shown), std::back_inserter(values));
  writer_->append(std::ssize(ids), values);
}

void PredictionFile::append_to_array(const Predictions& predictions) {
  const std::vector<int64_t>& rows = predictions.rows;
  const size_t width = layout_.blobs.front().shape.elements();
  for (size_t begin = 0, end = 0; begin < rows.size(); begin = end) {
    fill_array_up_to(rows[begin]);
    for (; end < rows.size() && rows[end] == next_row_; ++end) ++next_row_;
    const TableValues unbroken = std::span(predictions.blobs.front()).subspan(begin * width, (end - begin) * width);
    writer_->append(static_cast<int64_t>(end - begin), {&unbroken, 1});
  }
}

void PredictionFile::fill_array_up_to(int64_t row) {
  for (; next_row_ < row; ++next_row_) {
    const std::vector<float> nothing(layout_.blobs.front().shape.elements(), std::numeric_limits<float>::quiet_NaN());
    const TableValues values = nothing;
    writer_->append(1, {&values, 1});
  }
}

}  // namespace convoy
