#include "data/sampler.h"

#include <map>
#include <numeric>
#include <vector>

#include "core/range.h"
#include "support/expect.h"

namespace convoy::test {
namespace {

using Rows = std::vector<int64_t>;

Rows rows_at(const Sampler& sampler, int64_t first, int64_t count) {
  Rows rows;
  for (int64_t i = 0; i < count; ++i) rows.push_back(sampler.row_at(first + i));
  return rows;
}

Rows sorted(Rows rows) {
  std::ranges::sort(rows);
  return rows;
}

Rows all_of(int64_t size) {
  Rows rows(size);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

TEST(Sampler, EveryEpochHasEveryRowOnce) {
  for (const int64_t size : {1, 2, 3, 63, 64, 65, 257, 1000, 4097}) {
    const Sampler sampler(size, Shuffle::global, 1, 7, 1);
    for (const int64_t epoch : {0, 1, 1'000'000'000})
      EXPECT_EQ(sorted(rows_at(sampler, epoch * size, size)), all_of(size));
  }
}

TEST(Sampler, TheOrderDependsOnSeedAndEpochAlone) {
  const Rows order = rows_at({100, Shuffle::global, 1, 8, 1}, 0, 100);
  EXPECT_EQ(rows_at({100, Shuffle::global, 1, 13, 5}, 0, 100), order);
  EXPECT_NE(rows_at({100, Shuffle::global, 2, 8, 1}, 0, 100), order);
  EXPECT_NE(rows_at({100, Shuffle::global, 1, 8, 1}, 100, 100), order);
  EXPECT_EQ(rows_at({3, Shuffle::none, 1, 2, 2}, 1, 6), (Rows{1, 2, 0, 1, 2, 0}));
}

TEST(Sampler, AllOrdersOfFewRowsAreEquallyLikely) {
  constexpr int64_t kOrders = 120;
  constexpr int64_t kEach = 100;
  const Sampler sampler(5, Shuffle::global, 1, 1, 1);
  std::map<Rows, double> counts;
  for (int64_t epoch = 0; epoch < kOrders * kEach; ++epoch) ++counts[rows_at(sampler, epoch * 5, 5)];
  ASSERT_EQ(std::ssize(counts), kOrders);
  double chi_square = 0;
  for (const auto& [order, count] : counts) chi_square += (count - kEach) * (count - kEach) / kEach;
  EXPECT_LT(chi_square, 172);  // Exceeded once in a thousand times, at 119 degrees of freedom.
}

TEST(Sampler, NeighboursInSortedDataAreUnrelated) {
  constexpr int64_t kRows = 60'000;
  constexpr double kEach = kRows / 100.0;
  for (const Shuffle shuffle : {Shuffle::global, Shuffle::shard}) {
    const Rows rows = rows_at({kRows, shuffle, 1, 60, 4}, 0, kRows + 1);
    std::vector<double> pairs(100);  // Of the tenths in which two successive rows lie.
    for (int64_t i = 0; i < kRows; ++i) ++pairs[rows[i] * 10 / kRows * 10 + rows[i + 1] * 10 / kRows];
    double chi_square = 0;
    for (const double count : pairs) chi_square += (count - kEach) * (count - kEach) / kEach;
    EXPECT_LT(chi_square, 126);  // Exceeded once in a thousand times, at 81 degrees of freedom.
  }
}

TEST(Sampler, ShardsAreFixedEqualAndPermutedForEachPass) {
  constexpr int64_t kRows = 101;
  constexpr int64_t kBatch = 8;
  constexpr int kRanks = 3;
  const Sampler sampler(kRows, Shuffle::shard, 1, kBatch, kRanks);
  Rows dealt;
  for (int rank = 0; rank < kRanks; ++rank) {
    const Range share = share_of(kBatch, rank, kRanks);
    Rows taken;
    for (int64_t batch = 0; batch < 40; ++batch) {
      std::ranges::copy(rows_at(sampler, batch * kBatch + share.begin, share.size()), std::back_inserter(taken));
    }
    const int64_t size = share_of(kRows, rank, kRanks).size();
    const Rows first(taken.begin(), taken.begin() + size);
    const Rows second(taken.begin() + size, taken.begin() + 2 * size);
    EXPECT_NE(first, second);
    EXPECT_EQ(sorted(first), sorted(second));
    dealt.insert(dealt.end(), first.begin(), first.end());
  }
  EXPECT_EQ(sorted(dealt), all_of(kRows));
  EXPECT_THAT([] { Sampler(2, Shuffle::shard, 1, 3, 3); }, refuses("2 samples cannot be dealt to 3 ranks"));
}

// A run that one release began must go on in the same order under the next.
TEST(Sampler, TheOrderNeverChanges) {
  EXPECT_EQ(rows_at({60'000, Shuffle::global, 1, 4, 2}, 59'998, 4), (Rows{8903, 55031, 24537, 51575}));
  EXPECT_EQ(rows_at({60'000, Shuffle::shard, 1, 4, 2}, 59'998, 4), (Rows{51383, 43028, 24861, 32467}));
}

}  // namespace
}  // namespace convoy::test
