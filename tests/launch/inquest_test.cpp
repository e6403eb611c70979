#include "launch/inquest.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/wait.h>

#include <csignal>
#include <set>

namespace convoy {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

/// Three hosts of two ranks, and a timeout of 60 s.
struct InquestTest : testing::Test {
  /// Lets time pass, with pulses from all but these ranks and hosts, until there is a cause or ten minutes are over.
  std::string cause(const std::set<int>& silent_ranks = {}, const std::set<size_t>& silent_hosts = {}) {
    for (; now < 600; now += 0.25) {
      for (int rank = 0; rank < 6; ++rank) {
        if (silent_hosts.contains(rank / 2)) continue;
        inquest.heard_host(rank / 2, now);
        if (!silent_ranks.contains(rank)) inquest.heard_rank(rank, now);
      }
      if (const auto found = inquest.cause(now)) return *found;
    }
    return "none";
  }

  void accuse(int rank, const std::vector<int>& ranks, bool hears_other_hosts) {
    Alarm alarm = {.seconds = 60, .ranks = ranks, .hears_other_hosts = hears_other_hosts};
    for (const int other : ranks) alarm.hosts.emplace_back(1, 'a' + other / 2);
    inquest.alarmed(rank, alarm);
  }

  Inquest inquest{deal_ranks("a,b,c", 6), {"eth0 10.0.0.1", "eth0 10.0.0.2", "eth0 10.0.0.3"}, 60, 0};
  double now = 0;
};

TEST_F(InquestTest, ARankThatHasFinishedIsNoFault) {
  inquest.ended(3, 0);
  EXPECT_EQ(cause({3}), "none");
}

TEST_F(InquestTest, AKilledRankComesBeforeThePeersThatItTookAlong) {
  inquest.aborted(0);
  inquest.ended(1, W_EXITCODE(0, SIGABRT));
  EXPECT_EQ(inquest.cause(0), std::nullopt);
  inquest.ended(4, W_EXITCODE(0, SIGKILL));
  EXPECT_THAT(cause(), AllOf(StartsWith("rank 4 on c died of signal 9"), HasSubstr("137")));
  EXPECT_EQ(now, 0);
}

TEST_F(InquestTest, ACrashComesBeforeAnAbortOfAPeer) {
  inquest.aborted(0);
  inquest.ended(0, W_EXITCODE(15, 0));
  inquest.ended(2, W_EXITCODE(0, SIGSEGV));
  EXPECT_THAT(cause(), StartsWith("rank 2 on b died of signal 11"));
}

TEST_F(InquestTest, ARankThatExitsComesBeforeAPeerThatCrashesOfIt) {
  inquest.ended(5, W_EXITCODE(3, 0));
  inquest.ended(1, W_EXITCODE(0, SIGSEGV));
  EXPECT_EQ(cause(), "rank 5 on c died (exit status 3)");
}

TEST_F(InquestTest, LivingRanksThatCannotJoinNameTheLink) {
  inquest.joining(0);
  inquest.joined(30);
  EXPECT_THAT(cause(), HasSubstr("between a (eth0 10.0.0.1) and b (eth0 10.0.0.2)"));
  EXPECT_NEAR(now, 90.5, 0.5);
}

TEST_F(InquestTest, AFrozenRankIsNamedAfterTheTimeout) {
  EXPECT_THAT(cause({0}), StartsWith("nothing has come from rank 0 on a for 60 s: frozen"));
  EXPECT_NEAR(now, 60.5, 0.5);
}

TEST_F(InquestTest, ASilentHostIsNotTakenForFrozenRanks) {
  EXPECT_THAT(cause({}, {1}), AllOf(HasSubstr("ranks 2, 3 on b"), HasSubstr("the host is frozen, down or cut off")));
}

TEST_F(InquestTest, TheHostThatHearsNobodyIsTheOneCutOff) {
  accuse(0, {2, 4}, false);
  accuse(1, {3, 5}, false);
  accuse(2, {0}, true);
  EXPECT_THAT(cause(), AllOf(HasSubstr("cut off ranks 0, 1 on a"), HasSubstr("10.0.0.1"), Not(HasSubstr("rank 2"))));
}

TEST_F(InquestTest, ABrokenLinkIsNamedByBothEnds) {
  accuse(2, {4}, true);
  accuse(4, {2}, true);
  EXPECT_THAT(cause(), HasSubstr("between b (eth0 10.0.0.2) and c (eth0 10.0.0.3)"));
}

}  // namespace
}  // namespace convoy
