#include <algorithm>
#include <csignal>
#include <ranges>
#include <vector>

#include "advise/figures.h"
#include "advise/verdict/accounts.h"
#include "advise/verdict/hardships.h"
#include "advise/verdict/link_load.h"
#include "launch/process.h"

// A program that is seen only from outside either works or waits. A wait is put down to what was busy at that moment.

namespace convoy {
namespace {

using enum Cause;

constexpr double kLeastSeconds = 0.5;
/// With so many cores busy, some thread runs all the time.
constexpr double kOneThread = 0.8;
/// Of a link's traffic. Others may crowd a job out of most of it.
constexpr double kLeastOwnShare = 0.02;

/// Without a command, all that runs on the host is the job.
Usage usage_of(const HostRecord& host) {
  if (host.command) return *host.command;
  Usage usage{.cores = host.use.cores};
  usage.samples.reserve(host.use.samples.size());
  for (const HostSample& sample : host.use.samples) {
    usage.samples.push_back({.begin = sample.begin,
                             .end = sample.end,
                             .cpu = sample.cpu,
                             .resident = host.use.memory - sample.memory_available,
                             .major_faults = sample.major_faults,
                             .disk_read = sample.disk_read});
  }
  return usage;
}

class WatchedHost {
 public:
  explicit WatchedHost(const HostRecord& host)
      : host_(host),
        usage_(usage_of(host)),
        period_(usage_.samples.empty() ? Period() : Period{usage_.samples.front().begin, usage_.samples.back().end}),
        tenant_{usage_, host.use, period_} {
    tenant_.job_cpu = tenant_.mean(&ProcessSample::cpu);
    for (const GpuUse& gpu : host.use.gpus) {
      if (mean_of(gpu.samples, &GpuSample::busy) >= 0.05) gpus_.push_back(&gpu);
    }
    for (const Link& way : host.use.links) {
      LinkLoad load(way, period_);
      (holds_up_the_job(load) ? loads_ : other_loads_).push_back(load);
    }
  }

  Account account() const {
    Account account{.ledger = divide()};
    note(account);
    return account;
  }

 private:
  /// A link's counters are the host's, but sockets tell whose traffic it is. Those of a container are not seen.
  bool holds_up_the_job(const LinkLoad& load) const {
    const std::vector<LinkSample>& samples = load.link().samples;
    const double own = mean_of(samples, &LinkSample::collective) + mean_of(samples, &LinkSample::storage);
    if (std::isnan(own)) return true;
    if (own >= kLeastOwnShare * mean_of(samples, &LinkSample::total))
      return !load.is_paced_by_sender() || load.is_always_full();
    return takes_turns_with(load);
  }

  /// Whether the link is twice as busy while the job waits as while it works, as a stranger's traffic would not be.
  bool takes_turns_with(const LinkLoad& load) const {
    Ledger seconds;
    Ledger busy;
    for (const ProcessSample& sample : usage_.samples) {
      const Cause state = sample.cpu > tenant_.job_cpu ? compute : waiting;
      seconds[state] += sample.end - sample.begin;
      busy[state] += load.busy_seconds({sample.begin, sample.end});
    }
    return tenant_.job_cpu >= 0.05 && busy[waiting] * seconds[compute] > 2 * busy[compute] * seconds[waiting];
  }

  /// Of its GPUs if it uses any, and else of the cores that it keeps busy when nothing holds it back.
  double working_share(const ProcessSample& sample, double full_cores) const {
    if (gpus_.empty()) return std::min(1.0, or_zero(sample.cpu) / full_cores);
    double busy = 0;
    for (const GpuUse* gpu : gpus_) busy += or_zero(mean_of(gpu->samples, &GpuSample::busy, sample.begin, sample.end));
    return busy / static_cast<double>(gpus_.size());
  }

  static double storage_share(const Link& way, Period part) {
    const double storage = or_zero(mean_of(way.samples, &LinkSample::storage, part.begin, part.end));
    const double collective = or_zero(mean_of(way.samples, &LinkSample::collective, part.begin, part.end));
    return storage > 0 ? storage / (storage + collective) : 0;
  }

  Ledger divide_sample(const ProcessSample& sample, double full_cores, const Hardships& hardships) const {
    const Period part{sample.begin, sample.end};
    Ledger ledger;
    ledger[waiting] = part.seconds();
    ledger.move({waiting}, compute, part.seconds() * working_share(sample, full_cores));
    const Tenant now{usage_, host_.use, part, or_zero(sample.cpu)};
    if (hardships.quota > 0) ledger.move({waiting}, quota, part.seconds() * or_zero(sample.throttled));
    for (const LinkLoad& load : loads_) {
      const double seconds = std::min(ledger[waiting], load.busy_seconds(part));
      if (seconds <= 0) continue;
      const double for_storage = seconds * storage_share(load.link(), part);
      ledger.move({waiting}, read, for_storage);
      ledger.move({waiting}, link, seconds - for_storage);
    }
    if (sample.disk_read > 0 || !host_.command)
      ledger.move({waiting}, read, part.seconds() * now.mean(&HostSample::io_pressure));
    // A stretch of few threads is work all the same. Beside a GPU, loaders that work keep it waiting.
    if (sample.cpu >= kOneThread) {
      const bool feeds_gpu = !gpus_.empty() && now.mean(&ThreadSample::loader) >= kOneThread;
      ledger.move({waiting}, feeds_gpu ? decode : compute, ledger[waiting]);
    }
    return ledger;
  }

  Ledger divide() const {
    std::vector<std::pair<double, double>> levels;
    levels.reserve(usage_.samples.size());
    for (const ProcessSample& sample : usage_.samples) levels.emplace_back(sample.cpu, sample.end - sample.begin);
    const double full_cores = std::max(1.0, weighted_quantile(levels, 0.9));
    const Hardships hardships = find_hardships(tenant_);
    Ledger ledger;
    for (const ProcessSample& sample : usage_.samples) ledger += divide_sample(sample, full_cores, hardships);

    const double seconds = ledger.total();
    const auto charge = [&](Cause cause, double share) {
      ledger.move({compute}, cause, ledger.move({waiting}, cause, share * seconds - ledger[cause]));
    };
    charge(quota, hardships.quota);
    charge(contention, hardships.contention);
    ledger.move({waiting}, read, std::min(1.0, tenant_.mean(&ThreadSample::blocked)) * seconds - ledger[read]);
    ledger.move({read}, paging, hardships.rereading * ledger[read]);
    ledger.move({read}, paging, hardships.paging * seconds - ledger[paging]);
    charge(paging, hardships.paging);

    // MPI and NCCL spin while they wait. A link that is nearly always full sets the pace whatever else looks busy.
    for (const LinkLoad& load : loads_) {
      if (!load.is_always_full()) continue;
      charge(storage_share(load.link(), period_) > 0.5 ? read : link, load.full_seconds() / seconds);
    }
    if (const double cores = tenant_.mean(&ThreadSample::cpu); cores > 0 && gpus_.empty()) {
      const double working = ledger[compute];
      ledger.move({compute}, collector, working * tenant_.mean(&ThreadSample::collector) / cores);
      if (tenant_.job_cpu > usage_.cores - 1 || tenant_.mean(&ThreadSample::loader) > cores / 2)
        ledger.move({compute}, decode, working * tenant_.mean(&ThreadSample::loader) / cores);
    }
    return ledger;
  }

  void note(Account& account) const {
    const double cores = tenant_.mean(&ThreadSample::cpu);
    account.general.push_back(fmt::format("On {} it keeps {:.2f} of {} cores busy, over {}.", host_.name,
                                          tenant_.job_cpu, usage_.cores, duration(period_.seconds())));
    for (const LinkLoad& load : loads_) {
      std::ranges::move(load.evidence(), std::back_inserter(account.general));
      // The program's start and the kernel's work for TCP pass for compute, so a link that is often full needs less.
      if (load.full_seconds() > period_.seconds() / 4) account.notes[link].bar = kBar / 2;
    }
    for (const LinkLoad& load : other_loads_) {
      const std::vector<std::string> sentences = load.evidence();
      if (sentences.empty()) continue;
      const std::string_view why =
          load.is_paced_by_sender() ? "None of the job's data queue for it." : "That is not the job's own TCP.";
      account.general.push_back(fmt::format("{} {}", sentences.front(), why));
    }
    account.note(collector, "The collector's threads use {:.2f} of the {:.2f} busy cores.",
                 tenant_.mean(&ThreadSample::collector), cores);
    account.note(decode, "The loaders use {:.2f} of the {:.2f} busy cores.", tenant_.mean(&ThreadSample::loader),
                 cores);
    if (const double blocked = tenant_.mean(&ThreadSample::blocked); blocked >= 0.05)
      account.note(read, "On average {:.2f} of its threads wait for a disk or a file server.", blocked);
    account.notes[link].remedy =
        "Use a faster link, or send less: compress the gradients, or take a larger batch between two sums.";
    note_hardships(tenant_, account);

    const auto is_at_limit = [](const ProcessSample& sample) { return sample.limit_hits > 0; };
    const bool was_short = std::ranges::any_of(usage_.samples | std::views::reverse | std::views::take(5), is_at_limit);
    if (host_.exit_status == status_after_signal(SIGKILL) && was_short) {
      account.overruling = out_of_memory;
      account.note(out_of_memory, "It was killed while its control group was at its limit of {}.",
                   byte_size(usage_.memory_limit));
    }
  }

  const HostRecord& host_;
  Usage usage_;
  Period period_;
  Tenant tenant_;
  std::vector<const GpuUse*> gpus_;
  std::vector<LinkLoad> loads_;  ///< Those that it may be waiting for.
  std::vector<LinkLoad> other_loads_;
};

double busy_share(const Account& account) { return 1 - account.ledger.share(waiting) - account.ledger.share(link); }

}  // namespace

Account account_for_watched(const Record& record) {
  std::vector<std::pair<std::string, Account>> hosts;
  for (const HostRecord& host : record.hosts) {
    Account account = WatchedHost(host).account();
    if (account.overruling) return account;
    if (account.ledger.total() >= kLeastSeconds) hosts.emplace_back(host.name, std::move(account));
  }
  if (hosts.empty()) {
    Account account{.overruling = too_short};
    account.note(too_short, "It covers {}.", duration(record.seconds));
    return account;
  }

  // A host that hardly works, such as a driver's, only looks on.
  std::ranges::stable_sort(hosts, {}, [](const auto& host) { return busy_share(host.second); });
  while (hosts.size() > 1 && hosts.front().second.ledger.share(waiting) > 0.9) hosts.erase(hosts.begin());
  Account account = hosts[(hosts.size() - 1) / 2].second;
  const auto& [name, busiest] = hosts.back();
  account.notes[laggard].culprit = name;
  account.note(laggard, "It is busy for {} of the time, and a typical host for {}.", percent(busy_share(busiest)),
               percent(busy_share(account)));
  account.ledger.move({waiting}, laggard, (busy_share(busiest) - busy_share(account)) * account.ledger.total());
  if (!record.missing_hosts.empty()) {
    account.ledger.move({waiting}, unseen, account.ledger[waiting]);
    account.notes[unseen].remedy = "Run `convoy watch` on the other hosts too, and report on the folders together.";
  }
  return account;
}

}  // namespace convoy
