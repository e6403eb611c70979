#include "advise/verdict/rank_time.h"

#include <algorithm>
#include <vector>

#include "advise/record_queries.h"
#include "record/statistics.h"

namespace convoy {
namespace {

using enum Cause;

constexpr size_t kWindowsToSpareOne = 3;

Tenant tenant_of(const Record& record, const RankRecord& own, Period period) {
  static const HostUse unseen_host;
  const auto host = std::ranges::find(record.hosts, own.host, &HostRecord::name);
  Tenant tenant{own.usage, host != record.hosts.end() ? host->use : unseen_host, period};
  int threads = 0;
  for (const RankRecord& rank : record.ranks) {
    if (rank.host != own.host) continue;
    tenant.job_cpu += or_zero(mean_of(rank.usage.samples, &ProcessSample::cpu, period.begin, period.end));
    threads += rank.threads;
  }
  tenant.is_oversubscribed = tenant.host.allowed_cores > 0 && threads > tenant.host.allowed_cores;
  return tenant;
}

bool has_spare_core(const Record& record, const RankTime& own) {
  const auto ranks = std::ranges::count(record.ranks, own.rank.host, &RankRecord::host);
  return own.rank.usage.cores > own.rank.threads && own.tenant.host.allowed_cores > ranks * own.rank.threads;
}

/// The wait goes to whichever of reading and decoding took longer, as far as that can account for it.
Ledger enter_input(const TimeSplit& time, int loader_threads) {
  Ledger ledger;
  const double threads = std::max(1, loader_threads);
  const bool reads_longer = time[Work::read] > time[Work::decode] + time[Work::loader_queued];
  ledger[decode] = time[Activity::input];
  ledger.move({decode}, copy, time[Work::exposed_copy]);
  const double decoding = (time[Work::decode] + time[Work::loader_queued]) / threads;
  ledger.move({decode}, read, std::min(time[Work::read] / threads, ledger[decode] - (reads_longer ? 0 : decoding)));
  return ledger;
}

Ledger enter_window(const StepWindow& window, int loader_threads, const std::vector<Period>& pauses) {
  const TimeSplit& time = window.time;
  Ledger ledger = enter_input(time, loader_threads);
  ledger[compute] = time[Activity::compute] + time[Activity::update] + time[Activity::other];
  ledger[link] = time[Activity::transfer];
  ledger[jitter] = time[Activity::peers];
  ledger[tests] = time[Activity::test];
  ledger[checkpoints] = time[Activity::checkpoint];
  for (const Period& pause : pauses) {
    ledger.move({compute, decode, read, link, jitter, tests, checkpoints}, stopped,
                pause.overlap(window.begin, window.end));
  }
  return ledger;
}

/// Where its control group is hidden, a quota shows as threads that queue although nothing else runs.
double hidden_throttling(const RankTime& own) {
  const Tenant& tenant = own.tenant;
  if (own.rank.usage.cpu_quota > 0 || own.rank.usage.cores == 0 || tenant.is_oversubscribed) return 0;
  const double seconds = own.ledger.total();
  const double threads = std::clamp(own.rank.threads, 1, own.rank.usage.cores);
  const double unused = threads * own.time[Activity::compute] - tenant.mean(&ProcessSample::cpu) * seconds;
  const double idle =
      tenant.host.allowed_cores - tenant.mean(&HostSample::allowed_cpu) - tenant.mean(&HostSample::stolen);
  return std::min({unused, tenant.mean(&ThreadSample::queued) * seconds, idle * seconds}) / threads;
}

/// A loader goes on while its rank waits for others, which hides that it could not have gone faster by itself.
void enter_hidden_loading(RankTime& own) {
  const TimeSplit& time = own.time;
  const double decoding = time[Work::decode] + time[Work::loader_queued];
  const double needed = (time[Work::read] + decoding) / std::max(1, own.rank.loader_threads);
  own.ledger.move({jitter}, time[Work::read] > decoding ? read : decode, needed - own.busy());
}

/// The longest that its threads can have queued in the period. Their samples are long, and may reach far beyond it.
double most_queued(const RankTime& own) {
  double seconds = 0;
  for (const ThreadSample& sample : own.rank.usage.threads) {
    if (own.tenant.period.overlap(sample.begin, sample.end) > 0)
      seconds += or_zero(sample.queued) * (sample.end - sample.begin);
  }
  return seconds;
}

/// What the rank's slowest steps computed for beyond a usual step.
double stalled_compute(const RankTime& own) {
  const double median = own.rank.steps.histogram.quantile(0.5);
  double seconds = 0;
  for (const StepWindow& step : own.rank.steps.slowest) {
    const double computing = step.time[Activity::compute] + step.time[Activity::update];
    const bool counts = own.tenant.period.overlap(step.begin, step.end) > (step.end - step.begin) / 2;
    if (counts && computing > kStallFactor * median) seconds += computing - median;
  }
  return seconds;
}

}  // namespace

RankTime::RankTime(const Record& record, const RankRecord& own, size_t windows)
    : rank(own),
      first_window(windows >= kWindowsToSpareOne ? 1 : 0),
      tenant(tenant_of(record, own, {own.steps.windows[first_window].begin, own.steps.windows[windows - 1].end})) {
  const std::vector<Period> pauses = find_pauses(own.usage);
  for (size_t i = first_window; i < windows; ++i) {
    time += own.steps.windows[i].time;
    ledger += enter_window(own.steps.windows[i], own.loader_threads, pauses);
  }
  enter_hidden_loading(*this);
  const double seconds = ledger.total();
  const double awaited_decode = ledger[decode];

  // A GPU works on whatever befalls its host.
  const double on_device = std::min(ledger[compute], time[Work::device_compute]);
  ledger[compute] -= on_device;
  const Hardships hardships = find_hardships(tenant);
  ledger.move({read}, paging, hardships.rereading * ledger[read]);
  ledger.move({compute, decode, read, tests}, paging, hardships.paging * seconds - ledger[paging]);
  ledger.move({compute, decode, link, jitter, tests}, quota, hardships.quota * seconds);
  ledger.move({compute, decode, link, jitter, tests}, contention, hardships.contention * seconds);

  if (!is_on_gpu(record)) {
    ledger.move({compute}, quota, hidden_throttling(*this));

    // A loader without a core of its own is seldom waited for: it takes its time out of the compute threads'.
    const double taken = (time[Work::decode] - awaited_decode) / std::max(1, own.threads);
    if (!has_spare_core(record, *this)) ledger.move({compute}, decode, std::min(taken, ledger[compute] / 2));

    // While it computes some thread wants a processor. Time in which none did went to page faults, or to short stops.
    const double wanted = tenant.mean(&ProcessSample::cpu) * seconds + most_queued(*this);
    const double absent = std::min(ledger[compute], time[Activity::compute]) - wanted;
    if (wanted > 0 && !own.usage.threads.empty())
      ledger.move({compute}, hardships.paging > 0 ? paging : stopped, absent);
  }
  const double explained = ledger[stopped] + ledger[paging] + ledger[quota] + ledger[contention];
  ledger.move({compute}, stalls, stalled_compute(*this) - explained);
  ledger[compute] += on_device;

  if (first_window > 0) ledger[read] += enter_input(own.steps.windows.front().time, own.loader_threads)[read];
}

double RankTime::busy() const {
  return ledger.total() - ledger[link] - ledger[jitter] - ledger[tests] - ledger[checkpoints];
}

}  // namespace convoy
