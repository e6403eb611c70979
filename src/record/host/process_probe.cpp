#include "record/host/process_probe.h"

#include <fmt/format.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <initializer_list>
#include <utility>

#include "core/clock.h"
#include "record/host/stat_line.h"
#include "record/thread_time.h"

namespace convoy {
namespace {

std::string folder_of(pid_t process) { return fmt::format("/proc/{}", process); }

/// With that of the children that it has waited for, so a tree's sum loses nothing when one of them ends.
double cpu_seconds(pid_t process, const StatLine& status) {
  const double tick = 1 / static_cast<double>(sysconf(_SC_CLK_TCK));
  clockid_t clock = 0;
  const double exact = clock_getcpuclockid(process, &clock) == 0 ? seconds_on(clock) : 0;
  return std::max(exact, tick * status.pair(StatLine::kUserTicks)) + tick * status.pair(StatLine::kChildrenUserTicks);
}

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) { return text.starts_with(start); });
}

/// As HotSpot names its threads. The serial collector, and every pause's start and end, run on the VM thread.
bool is_collector(std::string_view name) {
  return starts_with_any(name, {"GC Thread", "G1 ", "VM Thread", "ParGC", "CMS ", "ZWorker", "XWorker", "Shenandoah"});
}

/// A wait for FUSE, or for some calls of NFS, can be interrupted, and so looks like any sleep.
bool awaits_storage(const StatLine& status, const std::string& folder) {
  if (status.state() != 'S') return status.state() == 'D';
  return starts_with_any(read_kernel_file(folder + "/wchan"),
                         {"request_wait_answer", "fuse_simple", "rpc_wait", "nfs_"});
}

}  // namespace

ProcessProbe::ProcessProbe(pid_t process, bool with_descendants)
    : with_descendants_(with_descendants), busiest_(process), members_{process} {}

/// A member stays one when its parent ends. So only a daemon that cuts its ties between two samples escapes.
void ProcessProbe::adopt_descendants() {
  const double newest = number_at(load_.read(), 4);
  if (std::exchange(newest_, newest) == newest) return;

  std::vector<std::string> names = names_in("/proc");
  std::multimap<pid_t, pid_t> children;
  for (const std::string& name : names) {
    if (std::isnan(number_at(name)) || std::ranges::binary_search(known_, name)) continue;
    if (const StatLine status("/proc/" + name); status) children.emplace(status[StatLine::kParent], number_at(name));
  }
  known_ = std::move(names);
  for (std::vector<pid_t> parents(members_.begin(), members_.end()); !parents.empty();) {
    const auto [first, last] = children.equal_range(parents.back());
    parents.pop_back();
    for (auto child = first; child != last; ++child) {
      if (members_.insert(child->second).second) parents.push_back(child->second);
    }
  }
}

ProcessSample ProcessProbe::sample(double begin, double end) {
  if (with_descendants_) adopt_descendants();
  ProcessSample totals = {.cpu = 0, .resident = 0, .major_faults = 0, .read = 0, .disk_read = 0};
  double most = 0;
  std::erase_if(members_, [&](pid_t process) {
    const StatLine status(folder_of(process));
    if (!status) return true;
    totals.cpu += cpu_seconds(process, status);
    totals.resident += status[StatLine::kResidentPages] * static_cast<double>(sysconf(_SC_PAGESIZE));
    totals.major_faults += status.pair(StatLine::kMajorFaults);
    const std::string io = read_kernel_file(folder_of(process) + "/io");
    totals.read += number_after(io, "rchar:");
    totals.disk_read += number_after(io, "read_bytes:");
    if (const double own = status.pair(StatLine::kUserTicks); own >= most) {
      most = own;
      busiest_ = process;
    }
    return false;
  });
  const double seconds = end - begin;
  return {.begin = begin,
          .end = end,
          .cpu = cpu_(totals.cpu) / seconds,
          .resident = totals.resident,
          .major_faults = major_faults_(totals.major_faults) / seconds,
          .read = read_(totals.read) / seconds,
          .disk_read = disk_read_(totals.disk_read) / seconds};
}

ThreadSample ProcessProbe::sample_threads(double begin, double end) {
  ThreadSample sample = {.begin = begin, .end = end};
  const std::string own = std::to_string(syscall(SYS_gettid));
  std::map<std::string, ThreadTotals> before = std::exchange(threads_, {});
  for (const pid_t process : members_) {
    const std::string tasks = folder_of(process) + "/task/";
    for (const std::string& thread : names_in(tasks)) {
      const StatLine status(tasks + thread);
      if (!status || thread == own) continue;
      sample.runnable += status.state() == 'R' ? 1 : 0;
      sample.blocked += awaits_storage(status, tasks + thread) ? 1 : 0;

      const std::string nanoseconds = read_kernel_file(tasks + thread + "/schedstat");
      const ThreadTotals now = threads_[thread] = {number_at(nanoseconds, 0), number_at(nanoseconds, 1)};
      const auto cores = [&](double ThreadTotals::* part) {
        return now.*part > before[thread].*part ? 1e-9 * (now.*part - before[thread].*part) / (end - begin) : 0;
      };
      const double cpu = cores(&ThreadTotals::running);
      sample.cpu += cpu;
      sample.queued += cores(&ThreadTotals::queued);
      if (is_collector(status.name())) sample.collector += cpu;
      if (starts_with_any(status.name(), {kLoaderThreadName, "pt_data_"})) sample.loader += cpu;
    }
  }
  return sample;
}

cpu_set_t processors_of(const std::set<pid_t>& processes) {
  cpu_set_t all{};
  for (const pid_t process : processes) {
    if (cpu_set_t own{}; sched_getaffinity(process, sizeof own, &own) == 0) CPU_OR(&all, &all, &own);
  }
  return all;
}

}  // namespace convoy
