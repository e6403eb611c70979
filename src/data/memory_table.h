#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/arrow/module.h"
#include "data/sources/cell.h"

namespace convoy {

/// The rows of an Arrow stream that is in memory, as samples for the inputs of a net. Copies share the rows.
class MemoryTable {
 public:
  /// Chooses a column of files or numbers for each input, as in a file. Throws an InputError if there is none.
  MemoryTable(std::string_view stream, std::span<const std::string> inputs);

  int64_t rows() const { return std::ssize(contents_->rows); }

  /// The rows from `first` on, whose kinds and shapes are taken to be that one's. Throws an InputError if it is
  /// damaged.
  std::shared_ptr<const Source> from(int64_t first) const;

 private:
  class Tail;

  struct Value {
    std::string problem;
    std::vector<int64_t> dims;
    std::string bytes;
  };

  struct Contents {
    std::vector<std::string> inputs;
    std::vector<TableField> fields;  ///< One for each input.
    std::vector<std::vector<Value>> rows;

    Cell cell(int64_t row, size_t column) const;
  };

  std::shared_ptr<Contents> contents_ = std::make_shared<Contents>();
};

}  // namespace convoy
