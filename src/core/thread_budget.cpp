#include "core/thread_budget.h"

#include <sched.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <set>
#include <system_error>

#include "core/error.h"

namespace convoy {

std::vector<int> cpu_affinity() {
  std::array<cpu_set_t, 16> mask{};  // One holds only 1,024 processors.
  if (sched_getaffinity(0, sizeof(mask), mask.data()) != 0) {
    throw RunError("cannot read this process's affinity: {}", std::generic_category().message(errno));
  }
  std::vector<int> cpus;
  for (int cpu = 0; cpu < static_cast<int>(mask.size()) * CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof(mask), mask.data())) cpus.push_back(cpu);
  }
  return cpus;
}

CpuAllowance cpu_allowance(const std::vector<int>& cpus, const std::filesystem::path& root) {
  std::set<int> cores;  // Each under the number of its first processor.
  for (const int cpu : cpus) {
    std::ifstream siblings(root / fmt::format("sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", cpu));
    int first = 0;
    cores.insert(siblings >> first ? first : cpu);
  }
  return {.cpus = cpus, .cores = static_cast<int>(cores.size()), .quota = cgroup_cpu_limit(root)};
}

int thread_budget(const CpuAllowance& own, std::span<const CpuAllowance> host) {
  const auto shares_cpus = [&](const CpuAllowance& other) {
    return std::ranges::any_of(other.cpus, [&](int cpu) { return std::ranges::binary_search(own.cpus, cpu); });
  };
  double threads = own.cores / static_cast<double>(std::ranges::count_if(host, shares_cpus));
  if (const auto& quota = own.quota) {
    const auto shares_quota = [&](const CpuAllowance& other) {
      return other.quota && other.quota->group == quota->group;
    };
    threads = std::min(threads, quota->amount / static_cast<double>(std::ranges::count_if(host, shares_quota)));
  }
  return std::max(1, static_cast<int>(threads));
}

}  // namespace convoy
