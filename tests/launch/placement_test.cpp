#include <gmock/gmock.h>

#include <numeric>

#include "launch/resources.h"
#include "launch/topology.h"
#include "support/expect.h"

namespace convoy {
namespace {

using testing::ElementsAre;

std::vector<int> cpus(int first, int end) {
  std::vector<int> all(end - first);
  std::iota(all.begin(), all.end(), first);
  return all;
}

constexpr const char* kTwoSockets = "package:2 numa:1 core:6 pu:2";
constexpr const char* kFourNodes = "package:2 numa:2 core:4 pu:1";

TEST(Placement, GivesEachOfTwoRanksASocket) {
  const Topology host(kTwoSockets);
  EXPECT_EQ(host.place(cpus(0, 24), 0, 2), (Placement{cpus(0, 12), {0}}));
  EXPECT_EQ(host.place(cpus(0, 24), 1, 2), (Placement{cpus(12, 24), {1}}));
}

TEST(Placement, FillsNodesEvenlyEvenWithMoreRanksThanCores) {
  const Topology host(kTwoSockets);
  for (const int ranks : {4, 8, 12, 30}) {
    for (int rank = 0; rank < ranks; ++rank) {
      EXPECT_THAT(host.place(cpus(0, 24), rank, ranks).numa_nodes, ElementsAre(2 * rank / ranks)) << rank << ranks;
    }
  }
}

TEST(Placement, GivesARankSeveralNodesOfOneSocket) {
  EXPECT_EQ(Topology(kFourNodes).place(cpus(0, 16), 1, 2), (Placement{cpus(8, 16), {2, 3}}));
}

TEST(Placement, LetsTheOddRankStraddleSoThatAllHaveAsManyCores) {
  const Topology host(kTwoSockets);
  EXPECT_THAT(host.place(cpus(0, 24), 0, 3).numa_nodes, ElementsAre(0));
  EXPECT_THAT(host.place(cpus(0, 24), 1, 3).numa_nodes, ElementsAre(0, 1));
  EXPECT_THAT(host.place(cpus(0, 24), 2, 3).numa_nodes, ElementsAre(1));
}

TEST(Placement, StaysInsideTheLaunchersBinding) {
  const Topology host(kFourNodes);
  EXPECT_EQ(host.place(cpus(10, 14), 0, 2), (Placement{{10, 11}, {2}}));
  EXPECT_EQ(host.place(cpus(10, 14), 1, 2), (Placement{{12, 13}, {3}}));
}

TEST(Placement, ChangesNothingOnAHostOfOneNode) {
  EXPECT_EQ(Topology("core:8 pu:1").place(cpus(0, 8), 1, 4).cpus, cpus(0, 8));
}

TEST(MemoryLimit, IsSharedByTheRanks) {
  const MemoryLimit limit = {.bytes = int64_t{4} << 30, .ranks = 2, .holder = "the control group"};
  EXPECT_NO_THROW(limit.require(int64_t{2} << 30));
  EXPECT_THAT([&] { limit.require(int64_t{3} << 30); },
              test::refuses("3.0 GiB of memory on each of 2 ranks, but the control group has 4.0 GiB"));
}

}  // namespace
}  // namespace convoy
