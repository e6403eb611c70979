#include "train/metrics/average_precision.h"

#include <gmock/gmock.h>

#include <barrier>
#include <thread>

#include "core/random.h"

namespace convoy {
namespace {

constexpr int64_t kClasses = 3;

/// Ranks that are threads.
class Table {
 public:
  explicit Table(int size) : meeting_(size), parts_(size) {}

  class Seat final : public Collective {
   public:
    Seat(Table& table, int rank) : table_(table), rank_(rank) {}

    int rank() const override { return rank_; }
    int size() const override { return static_cast<int>(table_.parts_.size()); }
    void sum(std::span<float> /*values*/) override { FAIL(); }
    void sum(std::span<double> values) override {
      const auto parts = gather_all({reinterpret_cast<const char*>(values.data()), values.size_bytes()});
      std::ranges::fill(values, 0);
      for (const std::string& part : parts) {
        std::vector<double> theirs(values.size());
        part.copy(reinterpret_cast<char*>(theirs.data()), part.size());
        std::ranges::transform(values, theirs, values.begin(), std::plus());
      }
    }
    std::vector<std::string> gather_all(const std::string& bytes) override {
      table_.parts_[rank_] = bytes;
      table_.meeting_.arrive_and_wait();
      std::vector<std::string> all = table_.parts_;
      table_.meeting_.arrive_and_wait();
      return all;
    }

   private:
    Table& table_;
    int rank_;
  };

 private:
  std::barrier<> meeting_;
  std::vector<std::string> parts_;
};

bool is_positive(int64_t index) { return Random(1).below(index, 10 + 40 * (index % kClasses)) == 0; }
float score(int64_t index) { return Random(2).normal(index) + (is_positive(index) ? 1.0F : 0.0F); }

/// By sorting all samples.
std::vector<double> expected(int64_t samples) {
  std::vector<double> averages;
  for (int64_t first = 0; first < kClasses; ++first) {
    std::vector<std::pair<float, bool>> sorted(samples);
    for (int64_t i = 0; i < samples; ++i) sorted[i] = {-score(i * kClasses + first), is_positive(i * kClasses + first)};
    std::ranges::sort(sorted);
    double total = 0;
    double positives = 0;
    double tied = 0;
    for (int64_t i = 0; i < samples; ++i) {
      if (sorted[i].second) ++tied;
      if (i + 1 < samples && sorted[i + 1].first == sorted[i].first) continue;
      positives += tied;
      total += std::exchange(tied, 0) * positives / static_cast<double>(i + 1);
    }
    averages.push_back(total / positives);
  }
  return averages;
}

/// The ranks' shares are very uneven, and the first of several has none.
std::vector<double> measured(int64_t samples, int ranks, size_t most_thresholds) {
  Table table(ranks);
  std::vector<double> result;
  const auto work = [&](int rank) {
    const auto start = [&](int64_t i) { return i == ranks ? samples : samples * i * (i - 1) / ranks / ranks; };
    AveragePrecision precision(kClasses, most_thresholds);
    for (int64_t i = start(rank) * kClasses; i < start(rank + 1) * kClasses; ++i)
      precision.add(score(i), is_positive(i));
    Table::Seat seat(table, rank);
    std::vector<double> own = precision.conclude(seat);
    if (rank == 0) result = std::move(own);
  };
  std::vector<std::jthread> threads(ranks);
  for (int rank = 0; rank < ranks; ++rank) threads[rank] = std::jthread(work, rank);
  threads.clear();
  return result;
}

TEST(AveragePrecision, IsExactWithMoreScoresThanItKeepsInMemory) {
  constexpr int64_t kSamples = 400'000;
  EXPECT_THAT(measured(kSamples, 1, AveragePrecision::kMostThresholds),
              testing::Pointwise(testing::DoubleNear(1e-12), expected(kSamples)));
}

TEST(AveragePrecision, RoundsTooManyThresholdsAlikeOnAnyRanks) {
  constexpr int64_t kSamples = 50'000;
  const std::vector<double> alone = measured(kSamples, 1, 2000);
  EXPECT_NE(alone, measured(kSamples, 1, AveragePrecision::kMostThresholds));
  EXPECT_THAT(alone, testing::Pointwise(testing::DoubleNear(2e-3), expected(kSamples)));
  for (const int ranks : {2, 5}) EXPECT_EQ(measured(kSamples, ranks, 2000), alone);
}

}  // namespace
}  // namespace convoy
