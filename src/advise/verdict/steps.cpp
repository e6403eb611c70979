#include <algorithm>
#include <limits>
#include <map>
#include <ranges>
#include <set>
#include <vector>

#include "advise/figures.h"
#include "advise/verdict/accounts.h"
#include "advise/verdict/rank_time.h"
#include "advise/verdict/step_notes.h"
#include "core/plural.h"

// Ranks keep step with each other, so the job's time is any one rank's. The account is that of a typical rank, whose
// waits are then put down to what it was waiting for.

namespace convoy {
namespace {

using enum Cause;

/// A record with less than both of these shows only a warm-up.
constexpr int64_t kLeastSteps = 3;
constexpr double kLeastSeconds = 1;

/// From the least busy to the busiest. Ranks write their records at different moments, so only the windows count that
/// all have.
std::vector<RankTime> time_ranks(const Record& record) {
  const auto end_of = [](const StepWindow& window) { return window.first_iteration + window.time.iterations; };
  int64_t end = std::numeric_limits<int64_t>::max();
  for (const RankRecord& rank : record.ranks) {
    if (!rank.steps.windows.empty()) end = std::min(end, end_of(rank.steps.windows.back()));
  }
  std::vector<RankTime> found;
  for (const RankRecord& rank : record.ranks) {
    const auto windows =
        std::ranges::count_if(rank.steps.windows, [&](const StepWindow& w) { return end_of(w) <= end; });
    if (windows > 0) found.emplace_back(record, rank, windows);
  }
  std::vector<const RankTime*> order;
  order.reserve(found.size());
  for (const RankTime& rank : found) order.push_back(&rank);
  std::ranges::stable_sort(order, {}, &RankTime::busy);
  std::vector<RankTime> ranks;
  ranks.reserve(order.size());
  for (const RankTime* rank : order) ranks.push_back(*rank);
  return ranks;
}

/// Even the last rank to arrive waits, for short sums to cross the network. Only single steps show that, since in a
/// merged window the ranks take turns at being last.
double latency_of_a_step(const std::vector<RankTime>& ranks) {
  std::map<int64_t, std::vector<double>> waits;
  for (const RankTime& rank : ranks) {
    for (const StepWindow& window : rank.rank.steps.windows) {
      if (window.time.iterations == 1) waits[window.first_iteration].push_back(window.time[Activity::peers]);
    }
  }
  std::vector<std::pair<double, double>> least;
  for (const auto& [iteration, each] : waits) {
    if (each.size() == ranks.size()) least.emplace_back(std::ranges::min(each), 1);
  }
  return weighted_quantile(least, 0.5);
}

bool crosses_a_network(const Record& record) {
  std::set<std::string> hosts(record.missing_hosts.begin(), record.missing_hosts.end());
  for (const RankRecord& rank : record.ranks) hosts.insert(rank.host);
  const auto is_shaped = [](const Link& way) { return way.kind == LinkKind::loopback && way.is_shaped; };
  return hosts.size() > 1 || (!record.hosts.empty() && std::ranges::any_of(record.hosts[0].use.links, is_shaped));
}

Ledger settle_waits(const Record& record, const std::vector<RankTime>& ranks, const RankTime& typical) {
  const auto of_ranks = [&](Cause cause) {
    return ranks | std::views::transform([cause](const RankTime& rank) { return rank.ledger[cause]; });
  };
  Ledger ledger = typical.ledger;
  // Buckets also travel while a rank waits for a slower one. Only the wait that all ranks have is the link's fault.
  ledger.move({link}, jitter, ledger[link] - std::ranges::min(of_ranks(link)));
  // A rank that only has the worst of a common trouble, as of a shared disk, is not the one to mend.
  double lag = ranks.back().busy() - typical.busy();
  for (const Cause cause : {read, decode, paging, quota, contention}) {
    if (typical.ledger.share(cause) < kBar / 2) continue;
    const double worse = std::clamp(ranks.back().ledger[cause] - typical.ledger[cause], 0.0, lag);
    ledger.move({jitter}, cause, worse);
    lag -= worse;
  }
  ledger.move({jitter}, laggard, lag);
  ledger.move({jitter}, checkpoints, std::ranges::max(of_ranks(checkpoints)) - ledger[checkpoints]);

  if (record.workers > std::ssize(ranks)) {
    ledger.move({jitter}, unseen, ledger[jitter]);
  } else if (crosses_a_network(record) && record.job.command != "als") {
    ledger.move({jitter}, link, latency_of_a_step(ranks) * static_cast<double>(typical.time.iterations));
  }
  // What befalls all ranks, but each at its own moments, costs the job the sum.
  for (const Cause cause : {read, paging, quota, contention, stopped, stalls}) {
    double of_others = -typical.ledger[cause];
    for (const double seconds : of_ranks(cause)) of_others += std::min(seconds, typical.ledger[cause]);
    ledger.move({jitter}, cause, of_others);
  }
  if (record.workers <= 1) ledger.move({link, jitter}, compute, ledger.total());
  if (!crosses_a_network(record)) ledger.move({link}, exchange, ledger[link]);
  return ledger;
}

/// Like cores of shared hosts differ by a quarter for seconds on end, with no sign in any counter. So a rank that
/// merely computes for longer must lag by more.
double bar_for(const RankTime& slowest, const RankTime& typical) {
  const double computing = slowest.ledger[compute] - typical.ledger[compute];
  const bool has_reason =
      computing < (slowest.busy() - typical.busy()) / 2 || slowest.rank.threads < typical.rank.threads;
  return has_reason ? kBar : kHighBar;
}

/// A job that hangs ends no step, and so its windows show nothing of it.
void enter_open_step(const Record& record, const RankTime& typical, Account& account) {
  constexpr double kLeastSilence = 10;
  double last = 0;
  for (const RankRecord& rank : record.ranks) {
    if (!rank.steps.windows.empty()) last = std::max(last, rank.steps.windows.back().end);
  }
  const double silence = record.seconds - last;
  if (record.is_complete || silence < std::max(kLeastSilence, kStallFactor * typical.time.slowest_step)) return;
  account.ledger[stalls] += silence;
  account.note(stalls, "No step ended in the last {} of the record: the job hangs, or is in a long test.",
               duration(silence));
}

}  // namespace

Account account_for_steps(const Record& record) {
  Account account{.whole = record.job.command == "als" ? "each iteration" : "each step"};
  const std::vector<RankTime> ranks = time_ranks(record);
  const int64_t steps = ranks.empty() ? 0 : ranks.front().rank.steps.total.iterations;
  if (steps == 0 || (steps < kLeastSteps && ranks.front().ledger.total() < kLeastSeconds)) {
    account.overruling = too_short;
    account.note(too_short, "It has {}, in {}.", count_of(steps, "whole step"), duration(record.seconds));
    return account;
  }

  const RankTime& typical = ranks[(ranks.size() - 1) / 2];
  account.ledger = settle_waits(record, ranks, typical);
  if (account.ledger.share(tests) + account.ledger.share(checkpoints) >= 0.05) account.whole = "the time";
  enter_open_step(record, typical, account);
  if (const double judged = account.ledger.total(); judged < kLeastSeconds)
    account.caveats.push_back(fmt::format("The steps cover only {}, so the shares are rough.", duration(judged)));

  // A slow link may dwarf a slow rank's share of the time, so the rank is judged against its own work.
  const double bar = bar_for(ranks.back(), typical);
  account.notes[laggard].bar = bar;
  if (account.ledger[laggard] >= bar * ranks.back().busy() && account.ledger.share(laggard) >= kBar / 2)
    account.straggler = ranks.back().rank.rank;
  note_steps(record, ranks, typical, account);
  return account;
}

}  // namespace convoy
