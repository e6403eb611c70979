#include "advise/verdict/hardships.h"

#include <algorithm>
#include <cmath>

#include "advise/figures.h"

namespace convoy {
namespace {

constexpr double kPageBytes = 4096;
/// A second. Fewer cannot cost much even on a spinning disk.
constexpr double kManyFaults = 10;
/// Of a host's memory. What is available includes the page cache.
constexpr double kLittleMemory = 0.1;

/// The kernel adds up the time withheld on each processor, so it is set against the time granted on all.
double quota_share(const Tenant& tenant) {
  const double withheld = tenant.mean(&ProcessSample::throttled);
  if (withheld <= 0) return 0;
  const double granted = std::max(tenant.usage.cpu_quota, tenant.mean(&ProcessSample::cpu));
  return std::min(withheld, withheld / (withheld + granted));
}

double foreign_cores(const Tenant& tenant) {
  return std::max(0.0, tenant.mean(&HostSample::allowed_cpu) - tenant.job_cpu);
}

/// Threads also queue behind each other, so no more is blamed on others than they used.
double contention_share(const Tenant& tenant) {
  const double used = tenant.mean(&ProcessSample::cpu);
  const double queued = std::max(0.0, tenant.mean(&ThreadSample::queued) - tenant.mean(&ProcessSample::throttled));
  const double stolen = used > 0 ? tenant.mean(&HostSample::stolen) * used / std::max(used, tenant.job_cpu) : 0;
  const double lost = stolen + (tenant.is_oversubscribed ? queued : std::min(queued, foreign_cores(tenant)));
  return lost > 0 ? std::min(lost, lost / (lost + used)) : 0;
}

bool meets_limit(const Tenant& tenant) { return tenant.mean(&ProcessSample::limit_hits) > 0; }

/// `ip netns exec` and some containers hide the control groups. But only a limit evicts pages while much memory is
/// free.
bool meets_hidden_limit(const Tenant& tenant) {
  const double reread = kPageBytes * tenant.mean(&HostSample::refaults);
  return tenant.usage.memory_limit == 0 && tenant.mean(&HostSample::memory_free) > kLittleMemory * tenant.host.memory &&
         tenant.mean(&ProcessSample::disk_read) > kManyFaults * kPageBytes &&
         reread > tenant.mean(&HostSample::disk_read) / 2;
}

/// The kernel's pressure is the whole host's, and so counts only against a tenant that is short of memory itself.
double paging_share(const Tenant& tenant) {
  const bool host_evicts = tenant.mean(&HostSample::refaults) + tenant.mean(&HostSample::swapped) >= kManyFaults;
  const bool suffers = meets_limit(tenant) || meets_hidden_limit(tenant) ||
                       (host_evicts && tenant.mean(&ProcessSample::major_faults) >= kManyFaults);
  return suffers ? tenant.mean(&HostSample::memory_pressure) : 0;
}

/// Data that exceed the host's memory are read again too, but then the disk is what to mend. Memory is to blame where a
/// limit, or what programs hold, leaves the page cache no room.
double rereading_share(const Tenant& tenant) {
  const auto share = [](double pages, double bytes) {
    return bytes > 0 ? std::min(1.0, kPageBytes * pages / bytes) : 0;
  };
  if (meets_limit(tenant))
    return share(tenant.mean(&ProcessSample::group_refaults), tenant.mean(&ProcessSample::disk_read));
  const bool has_room = tenant.mean(&HostSample::memory_available) >= kLittleMemory * tenant.host.memory;
  if (has_room && !meets_hidden_limit(tenant)) return 0;
  return share(tenant.mean(&HostSample::refaults), tenant.mean(&HostSample::disk_read));
}

void note_memory(const Tenant& tenant, Account& account) {
  if (meets_limit(tenant)) {
    account.note(Cause::paging, "Its control group meets its limit of {} {:.0f} times a second, and reads {}/s again.",
                 byte_size(tenant.usage.memory_limit), tenant.mean(&ProcessSample::limit_hits),
                 byte_size(kPageBytes * tenant.mean(&ProcessSample::group_refaults)));
  } else if (meets_hidden_limit(tenant)) {
    account.note(Cause::paging, "The host reads {}/s again although {} are free, as under a limit that cannot be seen.",
                 byte_size(kPageBytes * tenant.mean(&HostSample::refaults)),
                 byte_size(tenant.mean(&HostSample::memory_free)));
  }
  if (meets_limit(tenant) || meets_hidden_limit(tenant))
    account.notes[Cause::paging].remedy = "Raise the memory limit of the container or job. The page cache counts too.";
  account.note(Cause::paging, "It holds {}, and has {:.0f} major faults a second. The host has {} available.",
               byte_size(tenant.mean(&ProcessSample::resident)), tenant.mean(&ProcessSample::major_faults),
               byte_size(tenant.mean(&HostSample::memory_available)));
  if (const double swapped = tenant.mean(&HostSample::swapped); swapped >= 1)
    account.note(Cause::paging, "The host swaps {}/s.", byte_size(kPageBytes * swapped));
}

void note_disks(const Tenant& tenant, Account& account) {
  const double from_disks = tenant.mean(&ProcessSample::disk_read);
  const double in_all = tenant.mean(&ProcessSample::read);
  if (from_disks >= kPageBytes) {
    account.note(Cause::read, "It reads {}/s from local disks, of which the busiest works {} of the time.",
                 byte_size(from_disks), percent(tenant.mean(&HostSample::disk_busy)));
  } else if (in_all >= kPageBytes) {
    account.note(Cause::read, "It reads {}/s, and none of it from a local disk.", byte_size(in_all));
  }
  if (const double written = tenant.mean(&HostSample::disk_written); written >= 1 << 20) {
    for (const Cause cause : {Cause::read, Cause::checkpoints})
      account.note(cause, "The host writes {}/s to its disks.", byte_size(written));
  }
}

}  // namespace

double Tenant::mean(double ProcessSample::* field) const {
  return or_zero(mean_of(usage.samples, field, period.begin, period.end));
}

double Tenant::mean(double ThreadSample::* field) const {
  return or_zero(mean_of(usage.threads, field, period.begin, period.end));
}

double Tenant::mean(double HostSample::* field) const {
  return or_zero(mean_of(host.samples, field, period.begin, period.end));
}

Hardships find_hardships(const Tenant& tenant) {
  return {quota_share(tenant), contention_share(tenant), paging_share(tenant), rereading_share(tenant)};
}

std::vector<Period> find_pauses(const Usage& usage) {
  constexpr double kLeastPause = 0.15;  // A quota holds the sampler back for up to 100 ms.
  const std::vector<ProcessSample>& samples = usage.samples;
  std::vector<std::pair<double, double>> levels;
  levels.reserve(samples.size());
  for (const ProcessSample& sample : samples) levels.emplace_back(sample.cpu, 1);
  const double level = weighted_quantile(levels, 0.75);

  // Merged samples are long too, but as long as those before them, and as busy.
  std::vector<Period> pauses;
  double usual = 0;
  for (const ProcessSample& sample : samples) {
    const double length = sample.end - sample.begin;
    const double pause = std::min(length - usual, length * (1 - sample.cpu / level));
    if (usual > 0 && pause > std::max(kLeastPause, usual)) {
      pauses.push_back({sample.end - pause, sample.end});
    } else {
      usual = length;
    }
  }
  return pauses;
}

void note_hardships(const Tenant& tenant, Account& account) {
  if (tenant.usage.cpu_quota > 0) {
    account.note(Cause::quota, "Its control group may use {:.3g} cores, and runs out in {} of the periods.",
                 tenant.usage.cpu_quota, percent(tenant.mean(&ProcessSample::throttled_periods)));
  } else {
    account.note(Cause::quota,
                 "Its threads queue for {:.2f} cores while processors idle, as under a quota that cannot be seen.",
                 tenant.mean(&ThreadSample::queued));
  }
  account.note(Cause::contention, "Other programs use {:.2f} of its {} cores, and its threads queue for {:.2f}.",
               foreign_cores(tenant), tenant.host.allowed_cores, tenant.mean(&ThreadSample::queued));
  if (const double stolen = tenant.mean(&HostSample::stolen); stolen >= 0.01)
    account.note(Cause::contention, "The hypervisor takes {:.2f} cores.", stolen);
  if (tenant.is_oversubscribed) account.note(Cause::contention, "The job has more compute threads there than cores.");
  note_memory(tenant, account);
  note_disks(tenant, account);

  for (const GpuUse& gpu : tenant.host.gpus) {
    const auto mean = [&](auto field) { return mean_of(gpu.samples, field, tenant.period.begin, tenant.period.end); };
    if (!(mean(&GpuSample::busy) >= 0.01)) continue;
    const double slowed = mean(&GpuSample::slowed);
    account.general.push_back(fmt::format("GPU {} is busy {} of the time{}.", gpu.bus_id,
                                          percent(mean(&GpuSample::busy)),
                                          slowed >= 0.1 ? ", and power or heat slows it for " + percent(slowed) : ""));
  }
}

}  // namespace convoy
