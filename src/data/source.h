#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/error.h"
#include "core/shape.h"

namespace convoy {

/// A table of samples in a file: rows in a fixed order, and columns of arrays or image files. Any thread may call
/// anything.
class Source {
 public:
  static constexpr int64_t kMaxSampleValues = int64_t{1} << 28;

  struct Column {
    std::string name;               ///< Of the input that it fills.
    Shape shape;                    ///< Of one sample.
    bool may_lack_channel = false;  ///< Whether the format's habit is to store a grey image as [height, width].
    bool holds_images = false;      ///< Whether a sample is a JPEG or PNG file, which has no shape until it is decoded.
    std::vector<std::string> classes;  ///< Sorted: each label's name, where the format has names.
  };

  virtual ~Source() = default;

  virtual int64_t rows() const = 0;
  /// One for each name that the source was opened with.
  virtual const std::vector<Column>& columns() const = 0;

  /// Fills one row-major array for each column that does not hold images. `scratch` is the calling thread's, kept
  /// between calls so that reading does not allocate. Throws an InputError that names the row if it is damaged.
  virtual void read(int64_t row, std::span<const std::span<float>> values, std::string& scratch) const = 0;

  /// The file in a column that holds images. It lies in `scratch`.
  virtual std::string_view read_image(int64_t row, size_t column, std::string& scratch) const;

  /// How a message points to one column of a row: `train_lmdb: record 7 (key "00000007")`.
  virtual std::string locate(int64_t row, size_t column) const = 0;

  /// The most memory that the source itself holds.
  virtual int64_t resident_bytes() const = 0;
};

/// Opens the data at `uri` for the inputs of a net that have these names. The format is told from the content. One that
/// names its columns is searched for the names; any other gives its first columns.
std::unique_ptr<Source> open_source(const std::string& uri, std::span<const std::string> inputs, const Notify& notify);

}  // namespace convoy
