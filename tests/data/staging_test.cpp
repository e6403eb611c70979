#include <numeric>
#include <thread>

#include "data/sampler.h"
#include "data/sources/staged_records.h"
#include "data/sources/staged_rows.h"
#include "support/expect.h"

namespace convoy::test {
namespace {

constexpr int64_t kBlocks = 8;
constexpr int64_t kBlockRows = 50;
constexpr int64_t kRows = kBlocks * kBlockRows;

struct Staging : testing::Test {
  static std::string record(int64_t row) { return std::string(row % 7 * 10'000, 'x') + std::to_string(row); }

  void SetUp() override {
    for (int64_t first = 0; first < kRows; first += kBlockRows) {
      staged.add({first, first + kBlockRows}, [this, first](const StagedRecords::Take& take) {
        ++unpacked;
        for (int64_t row = first; row < first + kBlockRows; ++row) {
          if (row == damaged_row) throw InputError("it is damaged");
          take(record(row));
        }
      });
    }
  }

  void expect_row(int64_t row) const {
    std::string scratch;
    EXPECT_TRUE(staged.read(row, scratch) == record(row)) << row;
  }

  StagedRecords staged;
  std::atomic<int> unpacked = 0;
  int64_t damaged_row = -1;
};

TEST_F(Staging, UnpacksEachBlockOnceForAnyOrderAndThreads) {
  const Sampler sampler(kRows, Shuffle::global, 0, 1, 1);
  std::vector<std::jthread> threads(3);
  for (int64_t epoch = 0; std::jthread& thread : threads) {
    thread = std::jthread([&, first = epoch++ * kRows] {
      for (int64_t i = 0; i < kRows; ++i) expect_row(sampler.row_at(first + i));
    });
  }
  threads.clear();
  EXPECT_EQ(unpacked, kBlocks);
}

TEST_F(Staging, KeepsOnlyARanksShareUntilAnotherRowIsNeeded) {
  const Sampler sampler(kRows, Shuffle::shard, 0, 3, 3);
  const std::vector<bool> share = sampler.rows_of(1);
  EXPECT_EQ(std::ranges::count(share, true), kRows / 3);
  staged.expect({.share = share});

  int pieces = 0;
  StagedRows rows;
  rows.add({.rows = kRows, .row_bytes = 1, .block_rows = kBlockRows, .unpack = [&](Range range, std::span<char> bytes) {
              ++pieces;
              std::iota(bytes.begin(), bytes.end(), range.begin);
            }});
  rows.expect({.share = share});
  const auto expect_both = [&](int64_t row) {
    expect_row(row);
    char byte = 0;
    rows.read(0, row, {&byte, 1});
    EXPECT_EQ(byte, static_cast<char>(row));
  };

  for (int64_t batch = 0; batch < kRows; ++batch) expect_both(sampler.row_at(3 * batch + 1));
  EXPECT_EQ(unpacked, kBlocks);
  EXPECT_EQ(pieces, kBlocks);
  for (int64_t row = 0; row < kRows; ++row) expect_both(row);
  EXPECT_EQ(unpacked, 2 * kBlocks);
  EXPECT_EQ(pieces, 2 * kBlocks);
}

TEST_F(Staging, RemembersWhereABlockIsDamaged) {
  damaged_row = 60;
  for (const int64_t row : {60, 99}) EXPECT_THAT([&] { expect_row(row); }, refuses("it is damaged"));
  expect_row(59);
  EXPECT_EQ(unpacked, 1);
  expect_row(100);
}

}  // namespace
}  // namespace convoy::test
