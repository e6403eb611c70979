#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "data/sources/cell.h"
#include "data/sources/class_names.h"
#include "data/sources/formats.h"

namespace convoy {

/// A source whose rows are records of named cells. A format finds the records and takes them apart; this tells the
/// columns from their cells, and turns cells into values.
class RecordSource : public Source {
 public:
  const std::vector<Column>& columns() const final { return columns_; }
  void read(int64_t row, std::span<const std::span<float>> values, std::string& scratch) const final;
  std::string_view read_image(int64_t row, size_t column, std::string& scratch) const final;

 protected:
  /// The errors of these two need not say which row it is.
  virtual std::string_view record(int64_t row, std::string& scratch) const = 0;
  virtual Cell cell(std::string_view record, size_t column) const = 0;

  /// Passes on every cell of a column that is not damaged.
  virtual void scan_column(size_t column, const std::function<void(const Cell&)>& take) const;

  /// Calls `probe` on the first records until it does not throw. If it always does, so does this.
  void probe_records(size_t column, const std::function<void(std::string_view record)>& probe) const;

  /// For the constructor, once for each column. `classes` are the names that the data give to labels, if any.
  void add_column(const Opening& opening, const std::string& stored_name, const std::vector<std::string>& classes = {});

 private:
  std::vector<Column> columns_;
  std::vector<ClassNames> names_;  ///< For each column; empty unless its cells are names.
};

}  // namespace convoy
