#include "core/thread_budget.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <numeric>

#include "support/scratch_directory.h"

namespace convoy {
namespace {

CpuAllowance on_cpus(int first, int count, std::optional<CgroupLimit> quota = std::nullopt) {
  std::vector<int> cpus(count);
  std::iota(cpus.begin(), cpus.end(), first);
  return {cpus, count, std::move(quota)};
}

int first_budget(const std::vector<CpuAllowance>& host) { return thread_budget(host.front(), host); }

TEST(ThreadBudget, DividesSharedCores) {
  EXPECT_EQ(first_budget({on_cpus(0, 16)}), 16);
  EXPECT_EQ(first_budget(std::vector(3, on_cpus(0, 16))), 5);
  EXPECT_EQ(first_budget(std::vector(3, on_cpus(0, 2))), 1);
}

TEST(ThreadBudget, DoesNotDivideWhatALauncherHasDivided) {
  EXPECT_EQ(first_budget({on_cpus(0, 8), on_cpus(8, 8)}), 8);
  EXPECT_EQ(first_budget({on_cpus(0, 8), on_cpus(8, 8), on_cpus(0, 8), on_cpus(8, 8)}), 4);
}

TEST(ThreadBudget, DividesAQuotaAmongTheRanksOfItsGroup) {
  EXPECT_EQ(first_budget({on_cpus(0, 64, {{2.5, "a"}})}), 2);
  EXPECT_EQ(first_budget({on_cpus(0, 64, {{0.5, "a"}})}), 1);
  EXPECT_EQ(first_budget({on_cpus(0, 64, {{8, "a"}}), on_cpus(0, 64, {{8, "a"}})}), 4);
  EXPECT_EQ(first_budget({on_cpus(0, 64, {{8, "a"}}), on_cpus(0, 64, {{8, "b"}})}), 8);
}

TEST(ThreadBudget, CountsACoreWithTwoThreadsOnce) {
  const test::ScratchDirectory root;
  for (int cpu = 0; cpu < 8; ++cpu) {
    root.write(fmt::format("sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", cpu),
               fmt::format("{},{}\n", cpu % 4, cpu % 4 + 4));
  }
  EXPECT_EQ(cpu_allowance({0, 1, 2, 3, 4, 5, 6, 7}, root.path()).cores, 4);
  EXPECT_EQ(cpu_allowance({0, 4, 5}, root.path()).cores, 2);
  EXPECT_EQ(cpu_allowance({8, 9}, root.path()).cores, 2) << "without a topology, each processor is a core";
}

TEST(Cgroup, SecondVersionTakesTheTightestGroupAbove) {
  const test::ScratchDirectory root;
  root.write("proc/self/cgroup", "0::/job/step/task\n");
  root.write("proc/self/mountinfo", "30 24 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n");
  root.write("sys/fs/cgroup/job/cpu.max", "300000 100000\n");
  root.write("sys/fs/cgroup/job/step/cpu.max", "200000 50000\n");
  root.write("sys/fs/cgroup/job/step/task/cpu.max", "max 100000\n");
  root.write("sys/fs/cgroup/job/memory.max", "max\n");
  root.write("sys/fs/cgroup/job/step/memory.max", "1073741824\n");

  EXPECT_EQ(cgroup_cpu_limit(root.path()).value().amount, 3);
  EXPECT_EQ(cgroup_cpu_limit(root.path()).value().group, root.path() / "sys/fs/cgroup/job");
  EXPECT_EQ(cgroup_memory_limit(root.path()).value().amount, 1 << 30);
}

TEST(Cgroup, FirstVersionInAContainerThatSeesOnlyItsOwnGroup) {
  const test::ScratchDirectory root;
  root.write("proc/self/cgroup", "5:cpuset:/other\n4:memory:/docker/f00\n3:cpu,cpuacct:/docker/f00\n0::/\n");
  root.write("proc/self/mountinfo",
             "37 36 0:33 /docker/f00 /sys/fs/cgroup/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct\n"
             "40 36 0:36 /docker/f00 /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "150000\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "1000000\n");
  EXPECT_EQ(cgroup_cpu_limit(root.path()).value().amount, 1.5);
  EXPECT_EQ(cgroup_memory_limit(root.path()).value().amount, 1e6);

  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
  EXPECT_FALSE(cgroup_cpu_limit(root.path()));
  EXPECT_FALSE(cgroup_memory_limit(root.path()));
}

TEST(Cgroup, MayBeAbsent) { EXPECT_FALSE(cgroup_cpu_limit(test::ScratchDirectory().path())); }

}  // namespace
}  // namespace convoy
