#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "data/sources/gzip.h"
#include "storage/input_file.h"

namespace convoy {

/// Bytes from front to back: of a file, of a gzip file's content, or in memory. What it reads must outlive it.
class ByteStream {
 public:
  ByteStream(const InputFile& file, bool gzipped);
  explicit ByteStream(std::string_view bytes) : memory_(bytes), size_(std::ssize(bytes)) {}

  int64_t offset() const { return offset_; }
  /// Returns fewer than `count` bytes only at the end.
  std::string read(int64_t count);
  /// Returns whether there were so many bytes.
  bool skip(int64_t count);

 private:
  const InputFile* file_ = nullptr;
  std::optional<GzipReader> gzip_;
  std::string_view memory_;
  int64_t size_ = 0;  ///< Unless gzipped.
  int64_t offset_ = 0;
};

}  // namespace convoy
