#include <fmt/format.h>
#include <gmock/gmock.h>
#include <hwy/targets.h>

#include <cmath>
#include <limits>
#include <map>
#include <set>

#include "comm/gradient_sum.h"
#include "comm/protocol/groups.h"
#include "comm/protocol/packing.h"
#include "comm/protocol/watchdog.h"
#include "core/random.h"

namespace convoy {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

std::vector<std::string> hosts_of(const std::vector<int>& ranks_on_each) {
  std::vector<std::string> hosts;
  for (size_t host = 0; host < ranks_on_each.size(); ++host)
    hosts.insert(hosts.end(), ranks_on_each[host], std::to_string(host));
  return hosts;
}

/// The ranks whose values are in a rank's share, once it has been through its groups as far as `last`.
std::multiset<int> contributors(int rank, const std::vector<std::string>& hosts, const std::vector<int>& last) {
  const std::vector<Group> groups = groups_of(rank, hosts);
  const auto found = std::ranges::find(groups, last, &Group::members);
  EXPECT_NE(found, groups.end()) << "rank " << rank << " does not know of its group";
  if (found == groups.begin() || found == groups.end()) return {rank};
  std::multiset<int> all;
  for (const int member : found[-1].members) all.merge(contributors(member, hosts, found[-1].members));
  return all;
}

TEST(Groups, AddUpEveryRankOnce) {
  const std::vector<std::vector<int>> jobs = {{2},    {17},    {64},      {1, 1, 1},          {4, 4},
                                              {3, 1}, {33, 2}, {2, 5, 3}, std::vector(35, 1), std::vector(18, 2)};
  for (const std::vector<int>& job : jobs) {
    const std::vector<std::string> hosts = hosts_of(job);
    int finishers = 0;
    for (int rank = 0; rank < std::ssize(hosts); ++rank) {
      const Group last = groups_of(rank, hosts).back();
      EXPECT_LE(last.members.size(), kMaxGroupSize);
      if (!last.is_owner()) continue;
      ++finishers;
      std::multiset<int> all;
      for (const int member : last.members) all.merge(contributors(member, hosts, last.members));
      EXPECT_EQ(all.size(), hosts.size());
      EXPECT_EQ(std::set(all.begin(), all.end()).size(), hosts.size());
    }
    EXPECT_GT(finishers, 1);
  }
}

TEST(Groups, SumWithinAHostFirstHoweverRanksAreDealt) {
  const std::vector<Group> groups = groups_of(3, std::vector<std::string>{"a", "b", "a", "b", "c", "c"});
  ASSERT_EQ(groups.size(), 2);
  EXPECT_THAT(groups[0].members, ElementsAre(1, 3));
  EXPECT_FALSE(groups[0].crosses_hosts);
  EXPECT_THAT(groups[1].members, ElementsAre(2, 3, 5));
  EXPECT_TRUE(groups[1].crosses_hosts);
}

std::vector<float> after_travel(Compression compression, std::vector<float> values) {
  constexpr uint16_t kGuard = 0xbeef;
  std::vector<uint16_t> packed(packed_words(compression, values.size()) + 1, kGuard);
  pack(compression, values, packed.data());
  EXPECT_EQ(packed.back(), kGuard);
  std::vector<float> sums(values.size(), 1);
  add_packed(compression, packed.data(), sums);
  unpack(compression, packed.data(), values);
  for (size_t i = 0; i < values.size(); ++i) EXPECT_TRUE(std::isnan(values[i]) || sums[i] == 1 + values[i]);
  return values;
}

class Packing : public testing::TestWithParam<int64_t> {
  void SetUp() override { hwy::SetSupportedTargetsForTest(GetParam()); }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }
};

TEST_P(Packing, RoundsToNearestAtAnyMagnitude) {
  for (const auto& [compression, digits] :
       std::map<Compression, int>{{Compression::fp16, 11}, {Compression::bf16, 8}}) {
    for (const float magnitude : {1e-30F, 1e-9F, 1.0F, 1e6F, 1e37F}) {
      for (const size_t count : {0, 1, 17, 1024, 2051}) {
        std::vector<float> values(count);
        for (size_t i = 0; i < count; ++i)
          values[i] = magnitude * (Random(1).uniform(i) + 1e-3F) * (i % 2 == 0 ? 1.0F : -1.0F);
        const std::vector<float> arrived = after_travel(compression, values);
        for (size_t i = 0; i < count; ++i) {
          ASSERT_LE(std::abs(arrived[i] - values[i]), std::ldexp(1.0F, std::ilogb(values[i]) - digits)) << values[i];
        }
      }
    }
  }
}

TEST_P(Packing, KeepsZerosAndWhatIsNotFinite) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  for (const Compression compression : {Compression::fp16, Compression::bf16}) {
    EXPECT_THAT(after_travel(compression, {0, 0}), ElementsAre(0, 0));
    EXPECT_THAT(after_travel(compression, {-kInfinity, 0, std::nanf("")}),
                ElementsAre(-kInfinity, 0, testing::AnyOf(testing::IsNan(), kInfinity)));
  }
}

INSTANTIATE_TEST_SUITE_P(Targets, Packing, testing::ValuesIn(hwy::SupportedAndGeneratedTargets()));

/// Ticks until there is an alarm, hearing this from the peers that are listed. Returns it and the seconds.
std::pair<Alarm, double> first_alarm(Watchdog& watchdog, Beat own, const std::map<size_t, Beat>& heard) {
  for (int tick = 1; tick < 100'000; ++tick) {
    for (const auto& [peer, beat] : heard) watchdog.hear(peer, beat);
    if (const std::optional<Alarm> alarm = watchdog.tick(own)) return {*alarm, tick * watchdog.period()};
  }
  return {{}, -1};
}

Watchdog watchdog_on_a() { return {{{1, "a"}, {2, "b"}, {4, "c"}}, "a", 4}; }

TEST(Watchdog, NamesTheSilentAfterTheTimeout) {
  Watchdog watchdog = watchdog_on_a();
  const auto [alarm, seconds] = first_alarm(watchdog, Beat::working, {{0, Beat::working}, {2, Beat::waiting}});
  EXPECT_EQ(seconds, 4.5);
  EXPECT_EQ(alarm.cause, Alarm::Cause::silent);
  EXPECT_THAT(alarm.ranks, ElementsAre(2));
  EXPECT_THAT(alarm.hosts, ElementsAre("b"));
  EXPECT_TRUE(alarm.hears_other_hosts);
}

TEST(Watchdog, KnowsWhenItsOwnHostIsCutOff) {
  Watchdog watchdog = watchdog_on_a();
  watchdog.tick(Beat::working);
  watchdog.hear(2, Beat::working);
  const Alarm alarm = first_alarm(watchdog, Beat::waiting, {{0, Beat::waiting}}).first;
  EXPECT_THAT(alarm.ranks, ElementsAre(2, 4));
  EXPECT_FALSE(alarm.hears_other_hosts);
}

TEST(Watchdog, NamesTheDeadAtOnceButNotThoseThatHaveFinished) {
  Watchdog watchdog = watchdog_on_a();
  watchdog.hear(0, Beat::last);
  watchdog.find_dead(0);
  EXPECT_EQ(first_alarm(watchdog, Beat::working, {{1, Beat::working}, {2, Beat::working}}).second, -1);
  watchdog.find_dead(1);
  EXPECT_THAT(watchdog.tick(Beat::working), testing::Optional(testing::Field(&Alarm::ranks, ElementsAre(2))));
}

TEST(Watchdog, GivesASlowRankTenMinutesAndLetsItsWitnessesSpeakFirst) {
  Watchdog witness = watchdog_on_a();
  const auto [alarm, seconds] =
      first_alarm(witness, Beat::waiting, {{0, Beat::waiting}, {1, Beat::waiting}, {2, Beat::working}});
  EXPECT_EQ(alarm.cause, Alarm::Cause::stalled);
  EXPECT_THAT(alarm.ranks, ElementsAre(4));
  EXPECT_EQ(seconds, 600.5);

  Watchdog other = watchdog_on_a();
  const auto [vague, later] =
      first_alarm(other, Beat::waiting, {{0, Beat::waiting}, {1, Beat::waiting}, {2, Beat::waiting}});
  EXPECT_THAT(vague.ranks, IsEmpty());
  EXPECT_EQ(later, 604.5);
}

/// Stands for two ranks with the same values, and makes a sum only when it is popped.
class Twins final : public Collective {
 public:
  int rank() const override { return 0; }
  int size() const override { return 2; }
  void sum(std::span<float> /*values*/) override { FAIL(); }
  void sum(std::span<double> /*values*/) override { FAIL(); }
  std::vector<std::string> gather_all(const std::string& bytes) override { return {bytes, bytes}; }
  std::unique_ptr<SumQueue> open_queue(Compression /*compression*/) override { return std::make_unique<Queue>(pushed); }

  std::vector<std::span<float>> pushed;

 private:
  struct Queue final : SumQueue {
    explicit Queue(std::vector<std::span<float>>& log) : buckets(log) {}
    void push(std::span<float> bucket) override { buckets.push_back(bucket); }
    void pop() override {
      std::ranges::for_each(buckets.at(popped++), [](float& value) { value *= 2; });
    }
    double busy_seconds() const override { return 0; }

    std::vector<std::span<float>>& buckets;
    size_t popped = 0;
  };
};

TEST(GradientSum, SendsOnlyWhatIsReadyAndAwaitsOnlyWhatIsNeeded) {
  Twins ranks;
  std::vector<float> gradients(5'000'000, 1);
  GradientSum sum(ranks, gradients, Compression::none);
  sum.send(3'000'000);
  ASSERT_GT(ranks.pushed.size(), 1);
  EXPECT_LE(ranks.pushed.back().data() + ranks.pushed.back().size(), &gradients[3'000'000]);
  sum.await(1);
  EXPECT_EQ(std::ranges::count(gradients, 2), ranks.pushed[0].size());

  sum.finish();
  EXPECT_LT(ranks.pushed.back().size(), ranks.pushed[0].size());
  sum.finish();
  EXPECT_EQ(std::ranges::count(gradients, 4), gradients.size());
}

}  // namespace
}  // namespace convoy
