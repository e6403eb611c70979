#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "advise/diagnose.h"
#include "advise/made_up_run.h"
#include "advise/verdict/step_model.h"

namespace convoy::test {
namespace {

using testing::Contains;
using testing::HasSubstr;

Finding verdict_on(const Record& record) { return diagnose(record).findings.at(0); }

void throttle(RankRecord& rank, double quota) {
  rank.usage.cpu_quota = quota;
  for (ProcessSample& sample : rank.usage.samples) {
    sample.cpu = quota;
    sample.throttled = 1 - quota;
  }
}

TEST(Steps, AHealthyRunIsComputeBound) {
  const Diagnosis diagnosis = diagnose(made_up_run(4, usual, 0.01));
  EXPECT_EQ(one_line(diagnosis), "Compute-bound: 91% of each step is computing.");
  EXPECT_EQ(diagnosis.findings.at(1).cause, "link");
  EXPECT_FALSE(diagnosis.straggler);
}

TEST(Steps, ASlowRankAndASlowLinkAreBothTold) {
  const auto doing = [](int rank, int /*step*/) { return Doing{.compute = rank == 2 ? 0.2 : 0.1}; };
  const Diagnosis diagnosis = diagnose(made_up_run(4, doing, 0.3));
  EXPECT_EQ(diagnosis.bottleneck, Bottleneck::network);
  EXPECT_NEAR(diagnosis.findings.at(0).share, 0.6, 1e-6);
  EXPECT_EQ(diagnosis.findings.at(1).summary, "Also: 20% of each step is spent waiting for rank 2 on node2.");
  EXPECT_EQ(diagnosis.straggler, 2);
}

TEST(Steps, ARankThatIsALittleSlowerIsNamedOnlyWithAReason) {
  Record record = made_up_run(2, [](int rank, int /*step*/) { return Doing{.compute = rank == 1 ? 0.14 : 0.1}; });
  EXPECT_EQ(diagnose(record).bottleneck, Bottleneck::compute);
  EXPECT_EQ(diagnose(record).findings.at(1).cause, "laggard");
  EXPECT_FALSE(diagnose(record).straggler);
  throttle(record.ranks[1], 0.7);
  EXPECT_EQ(diagnose(record).bottleneck, Bottleneck::straggler);
  EXPECT_EQ(diagnose(record).straggler, 1);
}

TEST(Steps, TheRankThatFaresWorstOnASlowDiskIsNoStraggler) {
  const auto doing = [](int rank, int /*step*/) { return Doing{.input = 0.1 + 0.2 * rank, .read = 0.2 + 0.2 * rank}; };
  const Diagnosis diagnosis = diagnose(made_up_run(2, doing));
  EXPECT_EQ(diagnosis.findings.at(0).cause, "read");
  EXPECT_NEAR(diagnosis.findings[0].share, 0.75, 0.01);
  EXPECT_FALSE(diagnosis.straggler);
}

TEST(Steps, ALoaderThatWorksWhileItsRankWaitsForAnotherIsStillTooSlow) {
  const auto doing = [](int rank, int /*step*/) { return Doing{.input = 0.4 * rank, .decode = 0.45 + 0.05 * rank}; };
  const Diagnosis diagnosis = diagnose(made_up_run(2, doing));
  EXPECT_EQ(diagnosis.findings.at(0).cause, "decode");
  EXPECT_FALSE(diagnosis.straggler);
}

TEST(Steps, AQuotaShowsEvenIfItsGroupIsHidden) {
  Record record = made_up_run(1, usual);
  for (ProcessSample& sample : record.ranks[0].usage.samples) sample.cpu = 0.4;
  record.ranks[0].usage.threads = {{.begin = 0, .end = 10, .cpu = 0.4, .queued = 0.6}};
  record.hosts[0].use.samples = {{.begin = 0, .end = 10, .allowed_cpu = 0.4}};
  EXPECT_EQ(verdict_on(record).cause, "quota");
  EXPECT_NEAR(verdict_on(record).share, 0.6, 0.01);
  record.hosts[0].use.samples[0].allowed_cpu = 1;
  EXPECT_EQ(verdict_on(record).cause, "contention");
}

TEST(Steps, PagesThatAreEvictedWhileMemoryIsFreeShowALimit) {
  Record record = made_up_run(1, [](int /*rank*/, int /*step*/) { return Doing{.input = 0.1, .read = 0.2}; });
  for (ProcessSample& sample : record.ranks[0].usage.samples) sample.disk_read = 4096e3;
  HostUse& host = record.hosts[0].use;
  host.memory = 16e9;
  host.samples = {
      {.begin = 0, .end = 20, .memory_available = 14e9, .memory_free = 12e9, .refaults = 1e3, .disk_read = 4096e3}};
  EXPECT_EQ(verdict_on(record).cause, "paging");
  host.samples[0].memory_free = 1e8;  // The data exceed the host's memory.
  EXPECT_EQ(verdict_on(record).cause, "read");
}

TEST(Steps, RanksThatTakeTurnsAtBeingSlowAreNotNamed) {
  const auto doing = [](int rank, int step) { return Doing{.compute = rank == step % 4 ? 0.3 : 0.1}; };
  const Diagnosis diagnosis = diagnose(made_up_run(4, doing));
  EXPECT_EQ(diagnosis.findings.at(0).cause, "jitter");
  EXPECT_FALSE(diagnosis.straggler);
}

TEST(Steps, ARankThatIsStoppedWhileAllWaitIsNotASlowLink) {
  const auto doing = [](int rank, int step) { return Doing{.asleep_in_wait = rank == 1 && step == 50 ? 10.0 : 0.0}; };
  const Diagnosis diagnosis = diagnose(made_up_run(2, doing));
  EXPECT_EQ(diagnosis.bottleneck, Bottleneck::straggler);
  EXPECT_EQ(diagnosis.straggler, 1);
  EXPECT_THAT(diagnosis.findings[0].evidence, Contains(HasSubstr("stopped")));
}

TEST(Steps, AShortRunThatQueuesForAProcessorIsNotCalledStopped) {
  Record record = made_up_run(1, usual, 0, 5);
  auto& usage = record.ranks[0].usage;
  for (ProcessSample& sample : usage.samples) sample.cpu = 0.3;
  usage.threads = {{.begin = -4.5, .end = 0.5, .queued = 0}};
  EXPECT_EQ(verdict_on(record).cause, "stopped");
  usage.threads[0].queued = 0.07;  // 0.35 s, which may all have passed in the steps.
  EXPECT_NE(verdict_on(record).cause, "stopped");
}

TEST(Steps, RareStallsOfStorageOnEachRankAddUp) {
  const auto doing = [](int rank, int step) {
    const double stall = step == 10 + 20 * rank ? 2.5 : 0;
    return Doing{.input = stall, .read = stall, .decode = 0.001};
  };
  const Finding verdict = verdict_on(made_up_run(4, doing));
  EXPECT_EQ(verdict.cause, "read");
  EXPECT_NEAR(verdict.share, 0.5, 0.01);
  EXPECT_THAT(verdict.evidence, Contains(HasSubstr("Stalls in 4 of them")));
}

TEST(Steps, AStallWithoutASignIsNotGuessedAt) {
  const auto doing = [](int /*rank*/, int step) { return Doing{.compute = step == 40 ? 8 : 0.1}; };
  EXPECT_EQ(diagnose(made_up_run(1, doing)).bottleneck, Bottleneck::unknown);
}

TEST(Steps, TheFirstStepCountsOnlyForItsReading) {
  const auto slow = [](Doing first) {
    return verdict_on(made_up_run(1, [=](int /*rank*/, int step) { return step == 0 ? first : Doing(); })).cause;
  };
  EXPECT_EQ(slow({.compute = 20}), "compute");
  EXPECT_EQ(slow({.input = 20, .read = 20}), "read");
}

TEST(Steps, DecodingCostsOnlyWhereItSharesACore) {
  Record record = made_up_run(1, [](int /*rank*/, int /*step*/) { return Doing{.decode = 0.04}; });
  EXPECT_EQ(verdict_on(record).cause, "decode");
  record.ranks[0].usage.cores = record.hosts[0].use.allowed_cores = 2;
  EXPECT_EQ(verdict_on(record).cause, "compute");
}

TEST(Steps, TheRankThatWritesCheckpointsIsNoStraggler) {
  const auto doing = [](int rank, int step) { return Doing{.checkpoint = rank == 0 && step % 10 == 9 ? 1.0 : 0.0}; };
  const Diagnosis diagnosis = diagnose(made_up_run(3, doing));
  EXPECT_EQ(diagnosis.findings.at(0).cause, "checkpoints");
  EXPECT_NEAR(diagnosis.findings[0].gain.value().speedup, 2, 0.02);
  EXPECT_FALSE(diagnosis.straggler);
}

TEST(Steps, AQuotaIsComputeAndCostsABusyGpuNothing) {
  Record record = made_up_run(1, usual);
  throttle(record.ranks[0], 0.4);
  EXPECT_EQ(one_line(diagnose(record)), "CPU-quota-bound: 60% of each step is lost to a CPU quota.");
  EXPECT_EQ(diagnose(record).bottleneck, Bottleneck::compute);

  record.job.settings["device"] = "gpu";
  for (auto& window : record.ranks[0].steps.windows) window.time.work[static_cast<size_t>(Work::device_compute)] = 0.1;
  EXPECT_EQ(verdict_on(record).cause, "compute");
}

TEST(Steps, AnotherJobsMemoryPressureIsNotThisOnes) {
  Record record = made_up_run(1, usual);
  record.hosts[0].use.samples = {{.begin = 0, .end = record.seconds, .refaults = 1000, .memory_pressure = 0.5}};
  EXPECT_EQ(verdict_on(record).cause, "compute");
  for (ProcessSample& sample : record.ranks[0].usage.samples) sample.major_faults = 200;
  EXPECT_EQ(verdict_on(record).cause, "paging");
}

TEST(Steps, ItCannotTellIfTheSlowRankLeftNoRecord) {
  Record record = made_up_run(3, [](int rank, int /*step*/) { return Doing{.compute = rank == 2 ? 0.3 : 0.1}; });
  record.ranks.pop_back();
  record.missing_ranks = {2};
  record.missing_hosts = {"node2"};
  const Diagnosis diagnosis = diagnose(record);
  EXPECT_EQ(diagnosis.bottleneck, Bottleneck::unknown);
  EXPECT_THAT(diagnosis.caveats, Contains("These hosts were not seen: node2."));
}

TEST(Steps, ItCannotTellFromTooLittleOrOfAHang) {
  EXPECT_EQ(verdict_on(made_up_run(2, usual, 0, 0)).cause, "too-short");
  EXPECT_EQ(verdict_on(made_up_run(2, usual, 0, 2)).cause, "too-short");
  Record hung = made_up_run(2, usual);
  hung.is_complete = false;
  hung.seconds += 60;
  EXPECT_THAT(verdict_on(hung).evidence, Contains(HasSubstr("No step ended in the last 1 min")));
}

/// Two buckets of 1 s each, ready 1 s apart at the end of 2 s of compute: the first is hidden, and the second is not.
TEST(StepModel, GainsOnlyWhatWasExposed) {
  const std::vector<Bucket> buckets = {{0, 1000, 1, 1, 1, 2}, {0, 1000, 2, 2, 2, 3}};
  const StepModel::Measured measured = {.step = 3, .exposed = 1};
  EXPECT_DOUBLE_EQ(StepModel(buckets, measured, 0).speedup(0.5).value(), 3 / 2.5);

  const std::vector<Bucket> agreed_late = {{0, 1000, 1, 1, 1, 2}, {0, 1000, 1.2, 2, 2, 3}};
  EXPECT_DOUBLE_EQ(StepModel(agreed_late, {.step = 3, .exposed = 1.8}, 0).speedup(0.5).value(), 3 / 2.0);

  // Four fifths of a bucket's time are latency.
  EXPECT_DOUBLE_EQ(StepModel(buckets, measured, 0.2e-3).speedup(0.5).value(), 3 / 2.9);
  // The loader would not keep up.
  EXPECT_DOUBLE_EQ(StepModel(buckets, {3, 1, 2.8}, 0).speedup(0.5).value(), 3 / 2.8);
  EXPECT_FALSE(StepModel({}, measured, 0).speedup(0.5));
}

}  // namespace
}  // namespace convoy::test
