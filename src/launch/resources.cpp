#include "launch/resources.h"

#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <iterator>
#include <numeric>
#include <sstream>

#include "core/bytes.h"
#include "core/thread_budget.h"
#include "launch/hosts.h"
#include "launch/topology.h"

namespace convoy {
namespace {

std::string encode(const CpuAllowance& allowance) {
  const CgroupLimit quota = allowance.quota.value_or(CgroupLimit{});
  return fmt::format("{}\n{} {} {}", quota.group, quota.amount, allowance.cores, fmt::join(allowance.cpus, " "));
}

CpuAllowance decode(const std::string& text) {
  std::istringstream words(text);
  CpuAllowance allowance;
  CgroupLimit quota;
  std::getline(words, quota.group) >> quota.amount >> allowance.cores;
  allowance.cpus.assign(std::istream_iterator<int>(words), {});
  if (quota.amount > 0) allowance.quota = quota;
  return allowance;
}

/// Pins a rank among those of its host that have the same processors.
void pin(const std::vector<CpuAllowance>& host, int index, const Notify& notify) {
  const std::vector<int>& cpus = host[index].cpus;
  const auto alike = [&](int end) {
    return static_cast<int>(std::ranges::count(host.begin(), host.begin() + end, cpus, &CpuAllowance::cpus));
  };
  const int count = alike(static_cast<int>(host.size()));
  if (count == 1) return;
  const Topology topology;
  const Placement placement = topology.place(cpus, alike(index), count);
  if (placement.cpus != cpus && !topology.bind(placement)) {
    notify("the system does not let ranks be pinned to NUMA nodes, so they may be slower");
  }
}

}  // namespace

void MemoryLimit::require(int64_t bytes_per_rank) const {
  if (bytes_per_rank <= bytes / ranks) return;
  throw InputError("the net needs at least {} of memory{}, but {} has {}. Use a smaller batch{}",
                   format_bytes(bytes_per_rank), ranks > 1 ? fmt::format(" on each of {} ranks", ranks) : "", holder,
                   format_bytes(bytes), ranks > 1 ? ", or fewer ranks on a host" : "");
}

Resources claim_resources(Collective& ranks, std::optional<int> threads, const Notify& notify, int near_node) {
  Resources resources = {.hosts = ranks.gather_all(host_name())};
  const std::optional<CgroupLimit> group = cgroup_memory_limit();
  const std::vector<std::string> groups = ranks.gather_all(group ? group->group : "");
  const std::vector<std::string> allowances = ranks.gather_all(encode(cpu_allowance(cpu_affinity())));
  const std::vector<std::string> nodes = ranks.gather_all(std::to_string(near_node));
  std::vector<int> order(ranks.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int rank) { return std::stoi(nodes[rank]); });

  std::vector<CpuAllowance> host;
  int index = 0;
  int in_group = 0;
  for (const int rank : order) {
    if (resources.hosts[rank] != resources.hosts[ranks.rank()]) continue;
    if (rank == ranks.rank()) index = static_cast<int>(host.size());
    if (groups[rank] == groups[ranks.rank()]) ++in_group;
    host.push_back(decode(allowances[rank]));
  }
  pin(host, index, notify);
  resources.threads = threads.value_or(thread_budget(host[index], host));

  MemoryLimit& memory = resources.memory;
  memory = {host_memory_bytes(), static_cast<int>(host.size()), "this host"};
  if (group && static_cast<int64_t>(group->amount) / in_group < memory.bytes / memory.ranks) {
    memory = {static_cast<int64_t>(group->amount), in_group, "the control group"};
  }
  return resources;
}

int64_t host_memory_bytes() { return sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE); }

int64_t peak_resident_bytes() {
  // getrusage() would count what the parent had before exec.
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status && word != "VmHWM:") status >> word;
  int64_t kibibytes = 0;
  status >> kibibytes;
  return kibibytes * 1024;
}

int64_t most_resident_bytes(Collective& ranks) {
  int64_t largest = 0;
  for (const std::string& peak : ranks.gather_all(std::to_string(peak_resident_bytes()))) {
    largest = std::max<int64_t>(largest, std::stoll(peak));
  }
  return largest;
}

}  // namespace convoy
