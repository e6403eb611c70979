#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "core/random.h"
#include "core/range.h"

namespace convoy {

enum class Shuffle : uint8_t {
  global,  ///< Every epoch is a new permutation of all rows.
  shard,   ///< Each rank is dealt a fixed, well-mixed share of the rows, and permutes it for each pass.
  none,    ///< The stored order.
};

constexpr auto names_of(Shuffle /*tag*/) { return std::to_array<std::string_view>({"global", "shard", "none"}); }

/// The order of training: which row stands at each position, counted from 0 through all epochs. It is a pure function,
/// with no table and no state to save. Only `shard` depends on the batch and the ranks.
class Sampler {
 public:
  /// Throws an InputError if a shard would be empty. If there are `shares`, the rows have been dealt already, and each
  /// rank goes round its own.
  Sampler(int64_t rows, Shuffle shuffle, uint64_t seed, int64_t global_batch, int ranks,
          std::vector<Range> shares = {});

  int64_t row_at(int64_t position) const;
  /// For each row, whether it ever falls to this rank. Empty if all may.
  std::vector<bool> rows_of(int rank) const;

 private:
  int64_t row_of_shard(int64_t position) const;

  int64_t rows_;
  Shuffle shuffle_;
  Random random_;
  int64_t global_batch_;
  int ranks_;
  std::vector<Range> shares_;
};

}  // namespace convoy
