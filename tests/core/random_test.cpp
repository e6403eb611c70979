#include "core/random.h"

#include <gmock/gmock.h>

#include <array>
#include <cmath>
#include <numbers>
#include <set>

namespace convoy {
namespace {

constexpr int kDraws = 100'000;

/// Five standard errors of the frequency of an event.
double tolerance(double probability) { return 5 * std::sqrt(probability * (1 - probability) / kDraws); }

double frequency(auto&& happens) {
  int count = 0;
  for (int i = 0; i < kDraws; ++i) count += happens(i) ? 1 : 0;
  return static_cast<double>(count) / kDraws;
}

// A checkpoint stores no generator, so a run resumes rightly only while the draws stay the same.
TEST(Random, IsSplitMix64) {
  const Random random(-0x9e3779b97f4a7c15ULL);  // Whose state is zero.
  EXPECT_EQ(random.bits(1), 0xe220a8397b1dcdaf);
  EXPECT_EQ(random.bits(2), 0x6e789e6aa1b965f4);
  EXPECT_EQ(random.bits(3), 0x06c45d188009454f);
}

TEST(Random, UniformDrawsFillTheUnitInterval) {
  const Random random(1);
  EXPECT_EQ(frequency([&](int i) { return random.uniform(i) >= 0 && random.uniform(i) < 1; }), 1);
  for (const double bound : {0.01, 0.3, 0.5, 0.99}) {
    EXPECT_NEAR(frequency([&](int i) { return random.uniform(i) < bound; }), bound, tolerance(bound));
  }
}

TEST(Random, BoundedDrawsAreEven) {
  const Random random(2);
  for (uint64_t value = 0; value < 3; ++value) {
    EXPECT_NEAR(frequency([&](int i) { return random.below(i, 3) == value; }), 1.0 / 3, tolerance(1.0 / 3));
  }
  constexpr uint64_t kThird = uint64_t{1} << 62;  // A remainder would fall below it half of the time.
  EXPECT_NEAR(frequency([&](int i) { return random.below(i, 3 * kThird) < kThird; }), 1.0 / 3, tolerance(1.0 / 3));
}

TEST(Random, NormalDrawsFollowTheErrorFunction) {
  const Random random(3);
  for (const double bound : {-3.8, -3.0, -1.0, -0.1, 0.0, 0.5, 2.0, 3.7}) {
    const double expected = std::erfc(-bound / std::numbers::sqrt2) / 2;
    EXPECT_NEAR(frequency([&](int i) { return random.normal(i) < bound; }), expected, tolerance(expected));
  }
}

TEST(Random, SeedsAndForksShareNoDraws) {
  const Random root(0);
  const std::array generators = {root,
                                 Random(1),
                                 root.fork(0),
                                 root.fork(1),
                                 root.fork(0).fork(1),
                                 root.fork(1).fork(0),
                                 root.fork("ab"),
                                 root.fork("ba"),
                                 root.fork("a").fork("b")};
  std::set<uint64_t> seen;
  for (const Random& generator : generators) {
    for (int i = 0; i < 1000; ++i) seen.insert(generator.bits(i));
  }
  EXPECT_EQ(seen.size(), 1000 * generators.size());
}

TEST(Random, NeighbouringForksAreIndependent) {
  const Random root(4);
  const auto is_low = [&](int position) { return root.fork(position).uniform(0) < 0.5; };
  EXPECT_NEAR(frequency([&](int i) { return is_low(2 * i) && is_low(2 * i + 1); }), 0.25, tolerance(0.25));
}

}  // namespace
}  // namespace convoy
