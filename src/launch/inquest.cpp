#include "launch/inquest.h"

#include <fmt/ranges.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <limits>
#include <numeric>
#include <set>
#include <utility>

#include "launch/poller.h"

namespace convoy {
namespace {

/// Nobody dies of this signal because a peer has.
bool was_killed(int status) { return WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL; }

constexpr std::string_view kCheckNetwork = "Check the network and its firewall, or choose another with --network";

/// As "rank 3 on b", or "ranks 0, 1 on a and rank 3 on b". `hosts` has one for each rank. Long lists are cut short.
std::string name_ranks(const std::vector<int>& ranks, const std::vector<std::string>& hosts) {
  constexpr size_t kMostNamed = 8;
  const size_t named = std::min(ranks.size(), kMostNamed);
  std::vector<std::string> groups;
  for (size_t first = 0, end = 0; first < named; first = end) {
    while (end < named && hosts[end] == hosts[first]) ++end;
    groups.push_back(fmt::format("rank{} {} on {}", end - first > 1 ? "s" : "",
                                 fmt::join(&ranks[first], &ranks[end - 1] + 1, ", "), hosts[first]));
  }
  if (named < ranks.size()) groups.push_back(fmt::format("{} more", ranks.size() - named));
  return fmt::format("{}", fmt::join(groups, " and "));
}

}  // namespace

Inquest::Inquest(std::vector<Host> hosts, std::vector<std::string> devices, double timeout, double now)
    : hosts_(std::move(hosts)),
      devices_(std::move(devices)),
      timeout_(timeout),
      host_heard_(hosts_.size(), now),
      rank_heard_(hosts_.back().first_rank + hosts_.back().ranks, now) {}

void Inquest::ended(int rank, int status) {
  ++ended_;
  rank_heard_.at(rank) = std::numeric_limits<double>::infinity();
  if (status == 0 && rank != 0) return;  // Its work is done, and rank 0's verdict is on the way.
  if (std::ranges::count(aborted_, rank) != 0) return;
  if (!death_ || (was_killed(status) && !was_killed(death_->status))) death_ = {rank, status};
}

void Inquest::joined(double now) {
  ++joined_;
  joining_since_ = now;
}

/// Within one host nothing can keep living ranks apart, and hundreds of them may take long.
bool Inquest::is_joining() const { return hosts_.size() > 1 && joining_since_ && joined_ < rank_heard_.size(); }

std::optional<std::string> Inquest::cause(double now) {
  if (death_ && was_killed(death_->status)) return explain(*death_);
  const bool cannot_join = is_joining() && now - *joining_since_ > time_to_connect(timeout_);
  const bool is_broken = death_ || lost_host_ || !aborted_.empty() || silence(now, timeout_) || cannot_join;
  if (!is_broken && alarms_.empty()) return std::nullopt;
  const double interval = pulse_interval(timeout_);
  first_symptom_ = first_symptom_.value_or(now);
  if (now - *first_symptom_ < (is_broken ? 0.3 : 0.3 + 2 * interval)) return std::nullopt;

  if (lost_host_) {
    const Host& host = hosts_[*lost_host_];
    std::vector<int> ranks(host.ranks);
    std::iota(ranks.begin(), ranks.end(), host.first_rank);
    return fmt::format("lost {}: {}", place_of(ranks),
                       host.is_local ? "the agent process there has ended" : "the connection to that host has ended");
  }
  if (std::optional<std::string> silent = silence(now, std::max(3 * interval, timeout_ / 4))) return silent;
  if (death_ && WIFEXITED(death_->status) && is_joining())
    return explain_joining(explain(*death_));  // So MPI gives up.
  if (death_) return explain(*death_);
  if (!aborted_.empty()) {
    return fmt::format("MPI failed in {}, as it says above{}", place_of({aborted_[0]}),
                       hosts_.size() > 1 ? ". The link is " + link_from(host_of(hosts_, aborted_[0])) : "");
  }
  if (cannot_join) return explain_joining(fmt::format("no progress for {:.0f} s", time_to_connect(timeout_)));
  if (!alarms_.empty()) return explain_alarms();
  first_symptom_.reset();  // A silence has ended just in time.
  return std::nullopt;
}

std::string Inquest::place_of(const std::vector<int>& ranks) const {
  std::vector<std::string> names(ranks.size());
  std::ranges::transform(ranks, names.begin(), [this](int rank) { return hosts_[host_of(hosts_, rank)].name; });
  return name_ranks(ranks, names);
}

std::string Inquest::end_of_link(size_t host) const {
  return fmt::format("{} ({})", hosts_[host].name, devices_[host]);
}

std::string Inquest::link_from(size_t host) const {
  return fmt::format("between {} and {}{}", end_of_link(host), end_of_link(host == 0 ? 1 : 0),
                     hosts_.size() > 2 ? ", among others" : "");
}

/// A silent agent makes all its ranks silent, so then nothing is known of them.
std::optional<std::string> Inquest::silence(double now, double longer_than) const {
  std::vector<int> ranks;
  bool whole_host = false;
  double longest = 0;
  for (int rank = 0; rank < std::ssize(rank_heard_); ++rank) {
    if (now - rank_heard_[rank] <= longer_than) continue;
    ranks.push_back(rank);
    whole_host |= now - host_heard_[host_of(hosts_, rank)] > longer_than / 2;
    longest = std::max(longest, now - rank_heard_[rank]);
  }
  if (ranks.empty()) return std::nullopt;
  return fmt::format("nothing has come from {} for {:.0f} s: {}", place_of(ranks), std::min(longest, timeout_),
                     whole_host ? "the host is frozen, down or cut off" : "frozen, or starved of time or memory");
}

std::string Inquest::explain(const Death& death) const {
  const std::string rank = place_of({death.rank});
  if (!WIFSIGNALED(death.status)) return fmt::format("{} died (exit status {})", rank, WEXITSTATUS(death.status));
  const int signal = WTERMSIG(death.status);
  return fmt::format("{} died of signal {} ({}){}", rank, signal, strsignal(signal),
                     signal == SIGKILL ? ", which a shell shows as exit status 137. If nobody killed it, its host or "
                                         "control group ran out of memory"
                                       : "");
}

std::string Inquest::explain_joining(const std::string& symptom) const {
  return fmt::format("the ranks cannot connect {}: {}. {}", link_from(0), symptom, kCheckNetwork);
}

/// All ranks live, so the network is at fault. A host is cut off if it alone hears no other.
std::string Inquest::explain_alarms() const {
  std::set<size_t> deaf;
  std::optional<std::pair<size_t, size_t>> ends;
  std::vector<int> deaf_ranks;
  for (const auto& [rank, alarm] : alarms_) {
    const size_t host = host_of(hosts_, rank);
    const auto far = std::ranges::find_if(alarm.ranks, [&](int other) { return host_of(hosts_, other) != host; });
    if (alarm.cause != Alarm::Cause::silent || far == alarm.ranks.end()) continue;
    if (!ends) ends = {host, host_of(hosts_, *far)};
    if (alarm.hears_other_hosts) continue;
    deaf.insert(host);
    deaf_ranks.push_back(rank);
  }
  const auto& [witness, first] = *alarms_.begin();
  if (first.cause == Alarm::Cause::joining && is_joining()) {
    return explain_joining(fmt::format("not within {:.0f} s", first.seconds));
  }
  if (deaf.size() == 1 && hosts_.size() > 2) {
    const size_t host = *deaf.begin();
    return fmt::format("the network has cut off {} for {:.0f} s: {} hears no other host, such as {}",
                       place_of(deaf_ranks), timeout_, end_of_link(host), end_of_link(host == 0 ? 1 : 0));
  }
  if (ends) {
    return fmt::format("the network has failed between {} and {}: {}", end_of_link(ends->first),
                       end_of_link(ends->second), describe(first, place_of({witness})));
  }
  return describe(first, place_of({witness}));
}

std::string describe(const Alarm& alarm, const std::string& witness) {
  const std::string others = name_ranks(alarm.ranks, alarm.hosts);
  switch (alarm.cause) {
    case Alarm::Cause::silent:
      return fmt::format("{} has heard nothing from {} for {:.0f} s", witness, others, alarm.seconds);
    case Alarm::Cause::dead:
      return fmt::format("{} died. If nobody killed it, its host or control group may have run out of memory", others);
    case Alarm::Cause::stalled:
      return fmt::format("{} has waited {:.0f} s for {}, alive but stuck. If that is to be expected, raise --timeout",
                         witness, alarm.seconds, others.empty() ? "other ranks" : others);
    case Alarm::Cause::joining:
      return fmt::format("{} has not reached the other ranks within {:.0f} s. {}", witness, alarm.seconds,
                         kCheckNetwork);
    case Alarm::Cause::parting:
      break;
  }
  return fmt::format("the work is done, but {} has waited {:.0f} s for the others to end", witness, alarm.seconds);
}

}  // namespace convoy
