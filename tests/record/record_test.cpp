#include <gtest/gtest.h>

#include <sstream>
#include <thread>

#include "record/clock_map.h"
#include "record/fields.h"
#include "record/metrics.h"
#include "record/trace.h"
#include "support/scratch_directory.h"

namespace convoy {
namespace {

TEST(Trace, ChargesEachMomentToTheInnermostActivityAlone) {
  const auto start = std::chrono::steady_clock::now();
  Trace trace;
  trace.time(Activity::compute,
             [&] { trace.time(Activity::peers, [] { std::this_thread::sleep_for(std::chrono::milliseconds(20)); }); });
  trace.end_iteration();
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;

  EXPECT_GE(trace.total()[Activity::peers], 0.02);
  EXPECT_EQ(trace.total()[Activity::transfer], 0);
  EXPECT_LE(trace.total().step_seconds(), elapsed.count());
}

TEST(Trace, StaysBoundedAndCoversEveryIteration) {
  constexpr int64_t kIterations = 100'003;
  Trace trace(50);
  for (int64_t i = 0; i < kIterations; ++i) {
    trace.add(Bucket{.bytes = 4});
    trace.end_iteration();
  }
  const Steps steps = trace.steps();

  EXPECT_LE(steps.windows.size(), 768);
  EXPECT_LE(steps.buckets.size() + steps.spans.size() + steps.slowest.size(), 4200);
  EXPECT_EQ(steps.buckets.back().iteration, 50 + kIterations - 1);
  int64_t next = 50;
  for (const StepWindow& window : steps.windows) {
    EXPECT_EQ(window.first_iteration, next);
    next += window.time.iterations;
  }
  EXPECT_EQ(next, 50 + kIterations);
}

TEST(History, KeepsTheTotalsOfAWeekInBoundedRoom) {
  constexpr int kSamples = 7 * 24 * 36'000;
  History<Traffic> history(600, 256);
  for (int i = 0; i < kSamples; ++i) history.add({i * 0.1, (i + 1) * 0.1, i == 1000 ? 5e6 : 1, 0});
  const std::vector<Traffic> kept = history.items();

  EXPECT_LE(kept.size(), 856);
  double sent = 0;
  for (double end = 0; const Traffic& traffic : kept) {
    EXPECT_EQ(traffic.begin, std::exchange(end, traffic.end));
    sent += traffic.sent;
  }
  EXPECT_EQ(sent, kSamples - 1 + 5e6);
  EXPECT_NEAR(kept.front().peak, 5e7, 1);
}

/// Rank 1 of two, where rank 0's clock is ahead.
struct BehindTheFirst final : Collective {
  static constexpr double kLead = 1000;

  int rank() const override { return 1; }
  int size() const override { return 2; }
  void sum(std::span<float> /*values*/) override {}
  void sum(std::span<double> values) override { values[0] += own(steady_seconds()) + kLead; }
  std::vector<std::string> gather_all(const std::string& bytes) override { return {bytes, bytes}; }

  ClockMap own;
};

TEST(ClockMap, FollowsTheFirstRankWithinTheErrorThatItStates) {
  BehindTheFirst ranks;
  ClockMap clock;
  clock.follow_first_rank(ranks, 8);
  const double now = steady_seconds();
  EXPECT_NEAR(clock(now), ranks.own(now) + BehindTheFirst::kLead, clock.error() + 1e-5);
  EXPECT_LT(clock.error(), 1);
}

TEST(MetricsLog, DropsWhatAResumedRunWillWriteAgain) {
  const std::string before = "{\"iteration\":0,\"test\":{}}\n{\"iteration\":10,\"loss\":1}\n";
  for (const char* after : {"", "{\"iteration\":10,\"test\":{}}\n", "{\"iteration\":11,\"loss\":1}\n", "{\"itera"}) {
    const test::ScratchDirectory folder;
    const std::filesystem::path file = folder.write("metrics.jsonl", before + after);
    MetricsLog(file, file.parent_path() / MetricsLog::kEventsFileName, 10)
        .add_test(10, {{"loss", std::numeric_limits<double>::infinity()}}, {});

    std::ostringstream content;
    content << std::ifstream(file).rdbuf();
    EXPECT_EQ(content.str(), before + "{\"iteration\":10,\"test\":{\"loss\":null}}\n") << after;
  }
}

}  // namespace
}  // namespace convoy
