#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "core/shape.h"

namespace convoy {

struct TableColumn {
  enum class Type : uint8_t { text, bytes, uint8, int16, int64, float32 };

  std::string name;
  Type type = Type::float32;
  /// Of one row's value. One axis makes a list, and more make Arrow's fixed-shape tensor.
  Shape shape;
};

/// One column's values in some rows, row-major. Text and bytes take strings, which for text must be UTF-8.
/// The other types take either kind of number.
using TableValues = std::variant<std::span<const std::string>, std::span<const int64_t>, std::span<const float>>;

/// Writes a table in bounded memory. As with an AtomicFile, nothing is at the path until commit().
class TableWriter {
 public:
  virtual ~TableWriter() = default;

  /// Takes any number of rows, with one element of `columns` for each column.
  virtual void append(int64_t rows, std::span<const TableValues> columns) = 0;
  virtual void commit() = 0;
};

/// Loads Arrow. `metadata` goes into the file's schema.
std::unique_ptr<TableWriter> open_parquet_writer(const std::filesystem::path& path,
                                                 const std::vector<TableColumn>& columns,
                                                 const std::map<std::string, std::string>& metadata = {});

}  // namespace convoy
