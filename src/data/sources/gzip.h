#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "storage/input_file.h"

struct z_stream_s;  // NOLINT(readability-identifier-naming)

namespace convoy {

bool is_gzip(const InputFile& file);

/// The content of a gzip file, from front to back. The file may have several members, as bgzip and `cat` make.
class GzipReader {
 public:
  /// The file must outlive the reader.
  explicit GzipReader(const InputFile& file);

  /// Returns fewer than `count` bytes only at the end, whose checksum is then verified. Throws an InputError if the
  /// file is damaged or cut short.
  std::string read(int64_t count);

 private:
  void refill();

  const InputFile& file_;
  std::unique_ptr<z_stream_s, void (*)(z_stream_s*)> stream_;
  std::string packed_;
  int64_t offset_ = 0;  ///< In the file, of the end of `packed_`.
  bool ended_ = false;
};

}  // namespace convoy
