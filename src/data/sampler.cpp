#include "data/sampler.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "core/error.h"
#include "core/range.h"

namespace convoy {
namespace {

/// Element `index` of a random permutation of [0, size).
///
/// A Feistel network permutes the integers of some even number of bits. Applying it again until the result is below
/// `size` restricts that to [0, size), in fewer than four tries on average (Black and Rogaway, 2002). Narrow halves mix
/// badly, so they have at least three bits.
int64_t permute(int64_t index, int64_t size, const Random& random) {
  constexpr uint64_t kRounds = 8;
  const int half = std::max(3, (static_cast<int>(std::bit_width(static_cast<uint64_t>(size - 1))) + 1) / 2);
  const uint64_t mask = (uint64_t{1} << half) - 1;
  auto value = static_cast<uint64_t>(index);
  do {
    for (uint64_t round = 0; round < kRounds; ++round) {
      const uint64_t low = value & mask;
      value = low << half | (((value >> half) + random.bits(low * kRounds + round)) & mask);
    }
  } while (value >= static_cast<uint64_t>(size));
  return static_cast<int64_t>(value);
}

/// The part whose share_of(total, part, parts) holds `index`.
int64_t owner_of(int64_t index, int64_t total, int64_t parts) {
  const int64_t small = total / parts;
  const int64_t larger_parts = total % parts;
  return index < larger_parts * (small + 1) ? index / (small + 1) : (index - larger_parts) / small;
}

}  // namespace

Sampler::Sampler(int64_t rows, Shuffle shuffle, uint64_t seed, int64_t global_batch, int ranks,
                 std::vector<Range> shares)
    : rows_(rows),
      shuffle_(shuffle),
      random_(Random(seed).fork("order")),
      global_batch_(global_batch),
      ranks_(ranks),
      shares_(std::move(shares)) {
  if (!shares_.empty() && shuffle == Shuffle::global) {
    throw InputError("--shuffle global needs all rows on every rank, but each holds only its share; use shard");
  }
  if (const auto empty = std::ranges::find(shares_, 0, &Range::size); empty != shares_.end()) {
    throw InputError("rank {} has none of the {} samples to train on; use fewer ranks", empty - shares_.begin(), rows);
  }
  if (shuffle == Shuffle::shard && rows < ranks) {
    throw InputError("{} samples cannot be dealt to {} ranks; use --shuffle global", rows, ranks);
  }
}

int64_t Sampler::row_at(int64_t position) const {
  if (shuffle_ == Shuffle::shard || !shares_.empty()) return row_of_shard(position);
  if (shuffle_ == Shuffle::none) return position % rows_;
  return permute(position % rows_, rows_, random_.fork(position / rows_));
}

std::vector<bool> Sampler::rows_of(int rank) const {
  if (shuffle_ != Shuffle::shard || ranks_ == 1) return {};
  std::vector<bool> rows(rows_);
  const Range shard = share_of(rows_, rank, ranks_);
  const Random deal = random_.fork("deal");
  for (int64_t i = shard.begin; i < shard.end; ++i) rows[permute(i, rows_, deal)] = true;
  return rows;
}

int64_t Sampler::row_of_shard(int64_t position) const {
  const int64_t offset = position % global_batch_;
  const int64_t rank = owner_of(offset, global_batch_, ranks_);
  const Range share = share_of(global_batch_, rank, ranks_);
  const int64_t taken = position / global_batch_ * share.size() + offset - share.begin;  // By this rank, so far.

  const Range shard = shares_.empty() ? share_of(rows_, rank, ranks_) : shares_[rank];
  if (shuffle_ == Shuffle::none) return shard.begin + taken % shard.size();
  const Random pass = random_.fork("shard").fork(rank).fork(taken / shard.size());
  const int64_t row = shard.begin + permute(taken % shard.size(), shard.size(), pass);
  return shares_.empty() ? permute(row, rows_, random_.fork("deal")) : row;
}

}  // namespace convoy
