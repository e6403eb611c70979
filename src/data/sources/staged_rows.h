#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "core/range.h"
#include "data/source.h"
#include "storage/scratch_file.h"

namespace convoy {

/// Random access to arrays whose rows are dear to read one at a time, because they are compressed together or stored by
/// column. The first read from a block of rows unpacks all of it to the local disk, where later reads find it.
class StagedRows {
 public:
  static constexpr int64_t kMaxBlockBytes = 32 << 20;

  /// Fills the bytes of some rows, row-major.
  using Unpack = std::function<void(Range rows, std::span<char> bytes)>;

  struct Array {
    int64_t first_row = 0;  ///< In the source.
    int64_t rows = 0;
    int64_t row_bytes = 0;
    int64_t block_rows = 0;  ///< The most that is worth unpacking at once. Blocks are split to fit kMaxBlockBytes.
    Unpack unpack;
  };

  /// Returns the number by which to read the array. Not while other threads read.
  size_t add(Array array);

  /// From any thread.
  void read(size_t array, int64_t row, std::span<char> bytes) const;

  /// The largest block.
  int64_t resident_bytes() const;
  /// All blocks.
  int64_t staged_bytes() const;
  /// With a share, only its rows are written, and the others are holes in the file.
  void expect(const Source::Access& access) const;

 private:
  struct Piece {
    int64_t offset = 0;
    bool is_whole = false;  ///< Else it has the rows of the share.
  };

  struct Entry {
    Array array;
    int64_t piece_rows;               ///< Of the pieces that each block is split into.
    std::map<int64_t, Piece> pieces;  ///< Those that are in the file, by their first rows.
  };

  int64_t offset_of(Entry& entry, int64_t row) const;

  mutable std::mutex mutex_;
  mutable std::vector<Entry> entries_;
  mutable std::optional<ScratchFile> file_;
  mutable int64_t file_size_ = 0;
  mutable std::vector<bool> share_;
};

}  // namespace convoy
