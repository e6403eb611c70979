#include "comm/world.h"

#include <gmock/gmock.h>

#include <cmath>
#include <ctime>
#include <thread>

#include "core/random.h"

namespace convoy {
namespace {

using testing::Each;
using testing::ElementsAre;

std::string bytes_of(const std::vector<float>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)};
}

void expect_exact_and_repeatable_sums(World& world, size_t count) {
  std::vector<float> values(count);
  for (size_t i = 0; i < count; ++i) values[i] = Random(world.rank()).uniform(i);
  std::vector<float> again = values;
  world.sum(values);
  world.sum(again);

  size_t wrong = 0;
  for (size_t i = 0; i < count; ++i) {
    const double exact = double{Random(0).uniform(i)} + Random(1).uniform(i) + Random(2).uniform(i);
    if (!(std::abs(values[i] - exact) < 1e-6)) ++wrong;
  }
  EXPECT_EQ(wrong, 0) << "of " << count;
  EXPECT_TRUE(values == again) << count;
  for (const std::string& theirs : world.gather_all(bytes_of(values))) EXPECT_TRUE(theirs == bytes_of(values)) << count;
}

void expect_uneven_gather(World& world) {
  const std::vector<std::string> parts = {"", std::string(3'000'000, 'x') + "end", std::string("a\0b", 3)};
  EXPECT_TRUE(world.gather_all(parts[world.rank()]) == parts);
  EXPECT_THAT(world.gather_all(""), Each(""));
}

/// A waiting rank gives up its processor. Counted in processor time, which a busy host can only lower.
void expect_no_spinning(World& world) {
  const std::clock_t start = std::clock();
  if (world.rank() == 0) std::this_thread::sleep_for(std::chrono::milliseconds(500));
  std::vector<double> one = {1};
  world.sum(one);
  EXPECT_THAT(one, ElementsAre(3));
  EXPECT_LT(std::clock() - start, CLOCKS_PER_SEC / 4);
}

// One test, since MPI starts once in a process and leaving is final.
TEST(World, SumsGathersWaitsAndParts) {
  const std::unique_ptr<World> world = join_world();
  ASSERT_EQ(world->size(), 3) << "run this with ctest, or under mpiexec -n 3";

  for (const size_t count : {0, 1, 1000, (1 << 20) + 7}) expect_exact_and_repeatable_sums(*world, count);
  expect_uneven_gather(*world);
  expect_no_spinning(*world);

  if (world->rank() != 1) {
    EXPECT_THROW(world->gather_all("stranded"), PeerLeft);
    EXPECT_THROW(world->sum(std::span<float>()), PeerLeft);
  }
  EXPECT_THAT(world->leave(world->rank() == 1 ? "failed" : ""), ElementsAre("", "failed", ""));
}

}  // namespace
}  // namespace convoy
