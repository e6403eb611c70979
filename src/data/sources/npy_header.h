#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/shape.h"
#include "storage/number_type.h"

namespace convoy {

/// The front of a .npy file: a signature, a version, a length, and a Python literal of that length. Errors are
/// InputErrors, to which the caller adds the file's name.
struct NpyHeader {
  static constexpr std::string_view kSignature = "\x93NUMPY";
  static constexpr int64_t kMaxBytes = 1 << 20;

  NumberType type;
  bool column_major = false;
  Shape shape;
  int64_t size = 0;  ///< In bytes. The array follows.

  /// `head` is the whole file, or at least its first kMaxBytes.
  static NpyHeader parse(std::string_view head);
  /// For an integer or a real type in the host's byte order, and row-major order. It ends in at least `spare` blanks.
  std::string encode(int64_t spare = 0) const;

  void expect_file_size(int64_t bytes) const;
};

/// Where the element at this column-major index stands in row-major order.
int64_t row_major_index(int64_t index, const Shape& shape);

}  // namespace convoy
