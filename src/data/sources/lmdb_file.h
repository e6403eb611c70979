#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "storage/input_file.h"

namespace convoy {

/// The records of an LMDB database by their number in key order, for any thread.
///
/// This reads the B+ tree itself. liblmdb maps the file and trusts it, so a damaged page is a crash, a shrinking file
/// is SIGBUS, and every page touched counts as resident memory; nor can it seek by number.
class LmdbFile {
 public:
  /// These view the scratch space that they were read with.
  struct Record {
    std::string_view key;
    std::string_view value;
  };

  static constexpr int64_t kMaxValueBytes = int64_t{1} << 30;

  static bool recognizes(const InputFile& file);

  /// Walks the tree once. Throws an InputError if the file is damaged or cut short.
  explicit LmdbFile(const std::filesystem::path& path);

  int64_t size() const { return size_; }
  Record read(int64_t index, std::string& scratch) const;
  int64_t resident_bytes() const { return static_cast<int64_t>(leaves_.capacity() * sizeof(Leaf)); }

 private:
  struct Leaf {
    int64_t page;
    int64_t first_record;
  };

  void add_leaves(int64_t number, int64_t depth, std::vector<bool>& seen);
  int64_t offset_of(uint64_t page) const;

  InputFile file_;
  int64_t page_bytes_ = 0;
  int64_t size_ = 0;
  std::vector<Leaf> leaves_;
};

}  // namespace convoy
