#include "advise/verdict/step_notes.h"

#include <algorithm>
#include <string>

#include "advise/figures.h"
#include "advise/record_queries.h"
#include "advise/verdict/link_load.h"
#include "advise/verdict/step_model.h"
#include "core/names.h"
#include "core/plural.h"
#include "run/settings.h"

namespace convoy {
namespace {

using enum Cause;

/// A smaller gain is within the noise of a run.
constexpr double kLeastGain = 1.05;

double per_step(const RankTime& rank, double seconds) {
  return seconds / static_cast<double>(std::max<int64_t>(1, rank.time.iterations));
}

void promise(Account& account, Cause cause, std::string flag, std::optional<double> speedup) {
  if (speedup >= kLeastGain) account.notes[cause].gain = Gain{std::move(flag), *speedup};
}

/// All ranks' steps are long together, so the one that was not waiting tells why.
std::string blame_for(const StepWindow& stall, const std::vector<RankTime>& ranks) {
  double longest = 0;
  std::string blame = "a wait for other ranks";
  for (const RankTime& rank : ranks) {
    const auto& slowest = rank.rank.steps.slowest;
    const auto same = std::ranges::find(slowest, stall.first_iteration, &StepWindow::first_iteration);
    if (same == slowest.end()) continue;
    for (const Activity activity : {Activity::input, Activity::compute, Activity::update}) {
      if (same->time[activity] < std::max(longest, stall.time.step_seconds() / 2)) continue;
      longest = same->time[activity];
      blame = name_of(activity) + (ranks.size() > 1 ? fmt::format(" on rank {}", rank.rank.rank) : "");
    }
  }
  return blame;
}

void note_tails(const std::vector<RankTime>& ranks, const RankTime& typical, Account& account) {
  const Steps& steps = typical.rank.steps;
  const double median = steps.histogram.quantile(0.5);
  account.general.push_back(fmt::format("Of {} steps the median takes {}, and the 99th percentile {}.",
                                        steps.total.iterations, duration(median),
                                        duration(steps.histogram.quantile(0.99))));
  std::vector<StepWindow> long_steps = steps.slowest;
  std::erase_if(long_steps, [&](const StepWindow& step) {
    return step.time.step_seconds() < kStallFactor * median || step.first_iteration == steps.windows[0].first_iteration;
  });
  double lost = 0;
  for (const StepWindow& step : long_steps) lost += step.time.step_seconds() - median;
  if (lost <= 0.02 * account.ledger.total()) return;
  const StepWindow worst =
      std::ranges::max(long_steps, {}, [](const StepWindow& step) { return step.time.step_seconds(); });
  account.general.push_back(
      fmt::format("Stalls in {} of them cost {} of the time. The longest, {} at iteration {}, was in {}.",
                  long_steps.size(), percent(lost / account.ledger.total()), duration(worst.time.step_seconds()),
                  worst.first_iteration + 1, blame_for(worst, ranks)));
}

void note_laggard(const std::vector<RankTime>& ranks, const RankTime& typical, Account& account) {
  const RankTime& slowest = ranks.back();
  if (&slowest == &typical) return;
  account.notes[laggard].culprit = fmt::format("rank {} on {}", slowest.rank.rank, slowest.rank.host);
  account.note(laggard, "It is busy for {} a step, and a typical rank for {}.",
               duration(per_step(slowest, slowest.busy())), duration(per_step(typical, typical.busy())));
  const double halfway = (slowest.busy() + typical.busy()) / 2;
  const auto others = std::ranges::count_if(ranks, [&](const RankTime& rank) { return rank.busy() > halfway; }) - 1;
  if (others > 0) account.note(laggard, "{} more of the {} ranks are nearly as slow.", others, ranks.size());

  const Cause why = std::ranges::max({compute, quota, contention, decode, copy, read, paging, stopped, stalls}, {},
                                     [&](Cause cause) { return slowest.ledger[cause] - typical.ledger[cause]; });
  account.note(laggard, "{} of its time {}, against {} of a typical rank's.", percent(slowest.ledger.share(why)),
               predicate_of(why), percent(typical.ledger.share(why)));
  if (slowest.rank.threads < typical.rank.threads)
    account.note(laggard, "It has {}, and a typical rank {}.", count_of(slowest.rank.threads, "thread"),
                 typical.rank.threads);
  if (why == compute) return;
  Account own;
  note_hardships(slowest.tenant, own);
  std::ranges::move(own.notes[why].evidence, std::back_inserter(account.notes[laggard].evidence));
  account.notes[laggard].remedy = remedy_of(why, own);
}

void note_input(const RankTime& typical, Account& account) {
  const TimeSplit& time = typical.time;
  const std::string loader =
      fmt::format("For a step the loader, on {}, waits {} for storage and computes for {}; the step waits {} for it.",
                  count_of(typical.rank.loader_threads, "thread"), duration(per_step(typical, time[Work::read])),
                  duration(per_step(typical, time[Work::decode])), duration(per_step(typical, time[Activity::input])));
  for (const Cause cause : {read, decode}) account.note(cause, "{}", loader);
  if (typical.ledger[decode] > time[Activity::input])
    account.note(decode, "The loader shares its cores with the compute threads, and slows them.");
  account.note(copy, "Copies take {} a step.", duration(per_step(typical, time[Work::copy])));
  account.notes[decode].remedy =
      "Store images near the size that the net takes, with `convoy data convert --shorter-side N`. More "
      "--loader-threads decode faster, and `convoy tune --preset train` finds how many pay.";
  account.notes[read].remedy =
      "Keep the data on a local disk, or let the host's cache hold them: see CONVOY_STAGE_SIZE and CONVOY_STAGE_PATHS. "
      "`convoy data convert` packs small files into large ones.";
}

/// What the slowest known link makes of a byte of a bucket. A host sends 2 (n − 1) / n of it.
double wire_seconds(const Record& record) {
  constexpr double kWithHeaders = 1.045;
  const auto hosts = static_cast<double>(record.hosts.size());
  double seconds = 0;
  for (const HostRecord& host : record.hosts) {
    if (host.use.links.empty() || host.use.links.front().rate <= 0) return 0;
    seconds = std::max(seconds, kWithHeaders * 2 * (hosts - 1) / hosts / host.use.links.front().rate);
  }
  return seconds;
}

void note_network(const Record& record, const RankTime& slowest, Account& account) {
  std::optional<LinkLoad> fullest;
  std::string where;
  for (const HostRecord& host : record.hosts) {
    if (host.use.links.empty()) continue;
    const LinkLoad load(host.use.links.front(), slowest.tenant.period);
    if (fullest && load.full_seconds() <= fullest->full_seconds()) continue;
    fullest.emplace(load);
    where = host.name;
  }
  account.note(link, "Data travel for {} a step, and {} of that is not hidden behind compute.",
               duration(per_step(slowest, std::max(slowest.time[Work::link], account.ledger[link]))),
               duration(per_step(slowest, account.ledger[link])));
  if (fullest) {
    for (const std::string& sentence : fullest->evidence()) account.note(link, "On {}, {}", where, sentence);
  }
  if (const double again = slowest.tenant.mean(&HostSample::retransmits); again >= 10)
    account.note(link, "TCP sends {:.0f} segments a second again.", again);
  if (record.job.command == "als") {
    account.notes[link].remedy = "Use a faster link, fewer hosts or fewer --factors.";
    return;
  }

  if (setting_of(record, "compress") != "none") {
    account.notes[link].remedy = "Use a faster link, or a larger batch, which changes how the net learns.";
    return;
  }
  const TimeSplit& time = slowest.time;
  const double loader = (time[Work::read] + time[Work::decode]) / std::max(1, slowest.rank.loader_threads);
  const StepModel model(slowest.rank.steps.buckets,
                        {.step = per_step(slowest, account.ledger.total()),
                         .exposed = per_step(slowest, account.ledger[link]),
                         .loader = per_step(slowest, loader)},
                        wire_seconds(record));
  promise(account, link, "--compress fp16", model.speedup(0.5));
  account.notes[link].remedy = account.notes[link].gain ? "A larger batch or a faster link would help too."
                                                        : "Use a faster link, a larger batch, or --compress fp16.";
}

void note_interruptions(const Record& record, Account& account) {
  const auto has_checkpoint = [](const StepWindow& window) { return window.time[Activity::checkpoint] > 0; };
  const auto saved = static_cast<double>(std::ranges::count_if(record.ranks.front().steps.windows, has_checkpoint));
  const Ledger& ledger = account.ledger;
  account.note(tests, "Tests take {} in all.", duration(ledger[tests]));
  account.note(checkpoints, "The ranks stand still for {} in all. A checkpoint waits until the one before is written.",
               duration(ledger[checkpoints]));
  if (record.job.command != "train") return;
  promise(account, tests, "--set test_interval=0", 1 / (1 - ledger.share(tests)));
  // A merged window may hold several checkpoints, so this errs on the side of those that remain.
  const double remaining = ledger.total() / kDefaultCheckpointSeconds / std::max(1.0, saved);
  promise(account, checkpoints, fmt::format("--set snapshot=0 --checkpoint-seconds {}", kDefaultCheckpointSeconds),
          1 / (1 - ledger.share(checkpoints) * (1 - std::min(1.0, remaining))));
}

void note_compute(const Record& record, const RankTime& typical, Account& account) {
  const auto costliest = std::ranges::max_element(record.ops, {}, &OpProfile::seconds);
  if (costliest != record.ops.end()) {
    account.note(compute, "The costliest op is {} in {:?}, at {} a step.", costliest->op, costliest->layer,
                 duration(costliest->seconds));
  }
  std::string& remedy = account.notes[compute].remedy;
  const std::string precision = setting_of(record, "precision");
  if (!is_on_gpu(record)) {
    account.note(compute, "A rank has {}, and keeps {:.2f} cores busy.", count_of(typical.rank.threads, "thread"),
                 typical.tenant.mean(&ProcessSample::cpu));
    const auto beside = std::ranges::count(record.ranks, typical.rank.host, &RankRecord::host);
    const int64_t unused = typical.tenant.host.allowed_cores - beside * typical.rank.threads;
    remedy = unused >= beside * typical.rank.threads && typical.rank.usage.cpu_quota == 0
                 ? fmt::format("It leaves {} of its host's processors unused: try more --threads.", unused)
                 : "More cores, hosts or GPUs would help.";
  } else if (typical.time[Work::device_compute] < (1 - kBar) * typical.ledger[compute]) {
    account.note(compute, "The GPU computes for only {} of that; for the rest it waits for the host to queue work.",
                 percent(typical.time[Work::device_compute] / typical.ledger[compute]));
    remedy = "A larger batch gives the GPU more work for each call.";
  } else {
    remedy = precision == "fp32" ? "--precision bf16 uses the tensor cores." : "More or faster GPUs would help.";
  }
  if (record.ops.empty() && record.job.command != "als") remedy += " --profile times each op.";
}

}  // namespace

void note_steps(const Record& record, const std::vector<RankTime>& ranks, const RankTime& typical, Account& account) {
  note_tails(ranks, typical, account);
  note_laggard(ranks, typical, account);
  note_input(typical, account);
  note_network(record, ranks.back(), account);
  note_interruptions(record, account);
  note_compute(record, typical, account);
  note_hardships(typical.tenant, account);
  account.note(jitter, "No one rank is to blame: they are busy for {} to {} a step on average.",
               duration(per_step(typical, ranks.front().busy())), duration(per_step(typical, ranks.back().busy())));
  account.note(unseen,
               "The ranks that were recorded wait for others, and the slow one may be among those that were not.");
  if (typical.rank.usage.samples.empty())
    account.caveats.emplace_back("No host was sampled, so a CPU quota or a lack of memory would pass for compute.");
}

}  // namespace convoy
