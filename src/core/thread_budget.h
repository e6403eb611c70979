#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <vector>

#include "core/cgroup.h"

namespace convoy {

/// What one process may compute on.
struct CpuAllowance {
  std::vector<int> cpus;  ///< Its affinity, in ascending order.
  int cores = 1;          ///< The physical cores of those. A core's second thread adds nothing to dense arithmetic.
  std::optional<CgroupLimit> quota;
};

/// The processors on which this thread may run.
std::vector<int> cpu_affinity();

/// The allowance of this process, given its affinity. `root` is where /proc and /sys are found.
CpuAllowance cpu_allowance(const std::vector<int>& cpus, const std::filesystem::path& root = "/");

/// The threads that a rank should use, at least one: its part of the cores and of the quota that it has in common with
/// others. `host` has the allowance of every rank on its host, its own included.
int thread_budget(const CpuAllowance& own, std::span<const CpuAllowance> host);

}  // namespace convoy
