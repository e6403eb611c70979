#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "data/source.h"
#include "storage/checksum.h"

namespace convoy {

/// Adds rows to a fingerprint: their stored values and their image files. The source must outlive it.
class RowHasher {
 public:
  explicit RowHasher(const Source& source);
  RowHasher(const RowHasher&) = delete;
  RowHasher& operator=(const RowHasher&) = delete;
  ~RowHasher() = default;

  /// A damaged row is no error here. Training names it, or skips it.
  void add(int64_t row, Checksum& sum);

 private:
  const Source& source_;
  std::vector<std::vector<float>> buffers_;  ///< One for each column.
  std::vector<std::span<float>> values_;     ///< Views of those.
  std::string scratch_;
};

}  // namespace convoy
