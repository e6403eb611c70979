#include "comm/world.h"

#include <gmock/gmock.h>

#include <cmath>
#include <cstdlib>
#include <ctime>
#include <thread>

#include "comm/gradient_sum.h"
#include "core/random.h"

namespace convoy {
namespace {

using testing::Each;
using testing::ElementsAre;

std::string bytes_of(const std::vector<float>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)};
}

/// The values lie beyond fp16's range.
template <typename Sum>
void expect_close_and_repeatable_sums(World& world, size_t count, double tolerance, const Sum& sum) {
  const auto value = [](int rank, size_t i) { return 1e6F * Random(rank).uniform(i); };
  std::vector<float> values(count);
  for (size_t i = 0; i < count; ++i) values[i] = value(world.rank(), i);
  std::vector<float> again = values;
  sum(values);
  sum(again);

  size_t wrong = 0;
  for (size_t i = world.rank(); i < count; i += world.size()) {
    double exact = 0;
    for (int rank = 0; rank < world.size(); ++rank) exact += value(rank, i);
    if (!(std::abs(values[i] - exact) <= tolerance * exact)) ++wrong;
  }
  EXPECT_EQ(wrong, 0) << "of " << count;
  EXPECT_TRUE(values == again) << count;
  EXPECT_THAT(world.gather_all(std::to_string(std::hash<std::string>()(bytes_of(values)))),
              Each(std::to_string(std::hash<std::string>()(bytes_of(values)))))
      << count;
}

void expect_sound_sums(World& world, size_t count) {
  expect_close_and_repeatable_sums(world, count, 1e-6, [&](std::span<float> values) { world.sum(values); });
  // In each of two groups, a value is rounded once on its way out, and once on its way back.
  for (const auto& [compression, tolerance] :
       {std::pair{Compression::none, 1e-6}, {Compression::fp16, 4 * 0x1p-11}, {Compression::bf16, 4 * 0x1p-8}}) {
    expect_close_and_repeatable_sums(
        world, count, tolerance, [&](std::span<float> values) { GradientSum(world, values, compression).finish(); });
  }
}

void expect_uneven_gather(World& world) {
  std::vector<std::string> parts = {"", std::string(3'000'000, 'x') + "end"};
  parts.resize(world.size(), std::string("a\0b", 3));
  EXPECT_TRUE(world.gather_all(parts[world.rank()]) == parts);
  EXPECT_THAT(world.gather_all(""), Each(""));
}

/// Rank 0 makes no call between its push and its pop but one that needs the others to have their sums.
void expect_sums_in_the_background(World& world) {
  std::vector<float> values(100'000, 1);
  const std::unique_ptr<SumQueue> queue = world.open_queue(Compression::none);
  queue->push(values);
  if (world.rank() == 0) world.gather_all("");
  queue->pop();
  if (world.rank() != 0) world.gather_all("");
  EXPECT_EQ(std::ranges::count(values, world.size()), values.size());
  EXPECT_GT(queue->busy_seconds(), 0);
}

/// A waiting rank gives up its processor. Counted in processor time, which a busy host can only lower.
void expect_no_spinning(World& world) {
  const std::clock_t start = std::clock();
  if (world.rank() == 0) std::this_thread::sleep_for(std::chrono::milliseconds(500));
  std::vector<float> one = {1};
  const std::unique_ptr<SumQueue> queue = world.open_queue(Compression::none);
  queue->push(one);
  world.gather_all("");
  queue->pop();
  EXPECT_THAT(one, ElementsAre(world.size()));
  EXPECT_LT(std::clock() - start, CLOCKS_PER_SEC / 4);
}

/// Rank 1 fails between two buckets, while rank 0 waits for the second and the others wait in another call.
void expect_nobody_stranded(World& world) {
  std::vector<float> values(400'000);
  const std::unique_ptr<SumQueue> queue = world.open_queue(Compression::none);
  queue->push(std::span(values).first(200'000));
  queue->pop();
  queue->push(std::span(values).first(200'000));
  if (world.rank() == 1) return;
  queue->push(std::span(values).last(200'000));
  if (world.rank() == 0) {
    EXPECT_THROW((queue->pop(), queue->pop()), PeerLeft);
  } else {
    EXPECT_THROW(world.gather_all("stranded"), PeerLeft);
    EXPECT_THROW(world.sum(std::span<float>()), PeerLeft);
  }
}

// One test, since MPI starts once in a process and leaving is final.
TEST(World, SumsGathersWaitsAndParts) {
  const char* hosts = std::getenv("HOSTS");
  const char* rank = std::getenv("PMI_RANK");
  ASSERT_TRUE(hosts != nullptr && rank != nullptr) << "run this with ctest";
  const std::unique_ptr<World> world = join_world({.host = {hosts[std::stoi(rank)]}});

  for (const size_t count : {0, 1, 1000, 4'000'000 / world->size() + 7}) expect_sound_sums(*world, count);
  expect_uneven_gather(*world);
  expect_sums_in_the_background(*world);
  expect_no_spinning(*world);
  expect_nobody_stranded(*world);

  std::vector<std::string> notes(world->size());
  notes[1] = "failed";
  EXPECT_EQ(world->leave(notes[world->rank()]), notes);
}

}  // namespace
}  // namespace convoy
