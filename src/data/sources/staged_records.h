#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "core/range.h"
#include "data/source.h"
#include "storage/scratch_file.h"

namespace convoy {

/// Random access to records of any length that can only be had a block at a time, from its front. The first read from a
/// block unpacks it to the local disk, where later reads find it. Threads unpack different blocks side by side.
class StagedRecords {
 public:
  static constexpr int64_t kIndexBytesPerRow = sizeof(Range);

  using Take = std::function<void(std::string_view record)>;
  /// Gives all records of a block in order. If it throws an InputError, so does reading those that it had not given.
  using Unpack = std::function<void(const Take& take)>;

  /// Blocks come in the order of their rows. Not while other threads read.
  void add(Range rows, Unpack unpack);

  /// The record lies in `scratch`.
  std::string_view read(int64_t row, std::string& scratch) const;

  /// With a share, only its rows are kept. In order, blocks are dropped soon after they were unpacked.
  void expect(const Source::Access& access) const;

 private:
  struct Spill {
    ScratchFile file;
    std::atomic<int64_t> size = 0;
  };

  struct Copy {
    std::shared_ptr<Spill> spill;
    std::vector<Range> records;  ///< In the spill. Those that were not kept begin below zero.
    std::string error;           ///< Why there are fewer of them than rows.

    bool lacks(int64_t index) const { return index < std::ssize(records) && records[index].begin < 0; }
  };

  struct Block {
    Range rows;
    Unpack unpack;
    std::mutex unpacking;
    std::shared_ptr<const Copy> copy;
  };

  std::shared_ptr<const Copy> copy_with(Block& block, int64_t row) const;
  std::shared_ptr<Spill> current_spill() const;
  static void fill(Copy& copy, const Block& block, const std::vector<bool>& kept);

  mutable std::deque<Block> blocks_;
  mutable std::mutex mutex_;  ///< For what follows, and for each block's `copy`.
  mutable std::shared_ptr<Spill> spill_;
  mutable Source::Access access_;
};

}  // namespace convoy
