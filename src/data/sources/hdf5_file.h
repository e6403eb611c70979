#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/range.h"
#include "core/shape.h"
#include "storage/input_file.h"
#include "storage/number_type.h"

namespace convoy {

/// The numeric datasets of an HDF5 file, opened read-only and without a lock. Any thread may call it, but calls on all
/// files take turns, as the library demands. Failures are InputErrors that name the file.
class Hdf5File {
 public:
  struct Array {
    std::string name;
    Shape shape;
    NumberType type;                ///< In which read() gives it, and in which it lies at `offset`.
    std::optional<int64_t> offset;  ///< In the file, if it is one row-major block that needs no library to read.
    int64_t chunk_rows = 1;         ///< How many rows the library must unpack or visit to read one.
  };

  static bool recognizes(const InputFile& file);

  explicit Hdf5File(const std::filesystem::path& path);
  Hdf5File(const Hdf5File&) = delete;
  Hdf5File& operator=(const Hdf5File&) = delete;
  ~Hdf5File();

  /// Whether there is a dataset at this path.
  bool has(const std::string& name) const;
  /// The datasets at the top level.
  std::vector<std::string> names() const;

  Array describe(const std::string& name) const;
  void read(const std::string& name, Range rows, std::span<char> bytes) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace convoy
