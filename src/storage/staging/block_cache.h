#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <ctime>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include "storage/descriptor.h"

namespace convoy::staging {

/// Blocks of far files on the local disk, a file each, shared by all threads and processes of one user.
///
/// A block gets its name only when it is whole, and never changes. One process at a time fetches it, under a lock that
/// ends with the process. To make room, the blocks go that have lain unused the longest, but none that has been used
/// since this cache was opened: where data exceed the capacity, replacing one block by another would only add traffic.
///
/// It is only ever a saving, so a failure of the disk is no error: the block is then not there.
class BlockCache {
 public:
  struct Block {
    std::string name;  ///< Of hexadecimal digits and dashes. Equal names mean equal bytes.
    int64_t size = 0;
  };
  enum class IfBusy : uint8_t { wait, pass };

  /// Creates the folder. Throws an InputError if that fails, or if others could read or write there. Without a
  /// `capacity` in bytes, it takes half of the room that it has and could have.
  BlockCache(std::filesystem::path folder, std::optional<int64_t> capacity);

  const std::filesystem::path& folder() const { return folder_; }
  int64_t capacity() const { return capacity_; }

  /// Returns whether the block is there. Either way of finding it counts as a use.
  bool read(const Block& block, int64_t offset, std::span<char> bytes) const;
  bool has(const Block& block) const { return static_cast<bool>(open(block)); }

  /// Has `fetch` fill the block, unless it is there or another is at it. Returns false if there is no room for it.
  /// Errors of `fetch` pass through.
  bool fill(const Block& block, IfBusy if_busy, const std::function<void(std::span<char>)>& fetch);

 private:
  using Clock = std::chrono::steady_clock;

  Descriptor open(const Block& block) const;
  Descriptor open_ledger() const;
  Descriptor reserve(const Block& block);
  int64_t sweep(int64_t target) const;
  bool rest();

  std::filesystem::path folder_;
  Descriptor descriptor_;
  int64_t capacity_ = 0;
  timespec opened_{};
  std::atomic<bool> can_evict_ = true;
  std::atomic<Clock::time_point> full_until_;
};

}  // namespace convoy::staging
