#include "comm/protocol/watchdog.h"

#include <algorithm>
#include <utility>

namespace convoy {

Watchdog::Watchdog(std::vector<Peer> peers, std::string own_host, double timeout)
    : peers_(std::move(peers)),
      own_host_(std::move(own_host)),
      timeout_(timeout),
      period_(std::min(timeout / 8, 1.0)) {}

void Watchdog::hear(size_t peer, Beat beat) {
  peers_[peer].beat = beat;
  peers_[peer].silent_ticks = 0;
}

template <typename Accuses>
Alarm Watchdog::alarm(Alarm::Cause cause, double waited, const Accuses& accuses) const {
  Alarm alarm{.cause = cause, .seconds = waited};
  for (const Peer& peer : peers_) {
    if (peer.beat != Beat::last && accuses(peer)) {
      alarm.ranks.push_back(peer.rank);
      alarm.hosts.push_back(peer.host);
    } else if (peer.host != own_host_) {
      alarm.hears_other_hosts = true;
    }
  }
  return alarm;
}

std::optional<Alarm> Watchdog::tick(Beat own) {
  int64_t longest_silence = 0;
  for (Peer& peer : peers_) {
    if (peer.beat != Beat::last) longest_silence = std::max(longest_silence, ++peer.silent_ticks);
  }
  if (own == Beat::waiting) ++waiting_ticks_;

  Alarm deaths = alarm(Alarm::Cause::dead, 0, [](const Peer& peer) { return peer.is_dead; });
  if (!deaths.ranks.empty()) return deaths;

  // One cause silences several ranks within a tick or two of each other, and the alarm should name them all.
  if (seconds(longest_silence) > timeout_) {
    return alarm(Alarm::Cause::silent, timeout_,
                 [&](const Peer& peer) { return seconds(peer.silent_ticks) > timeout_ / 2; });
  }

  // Where no peer is to blame, a rank that can name one gets a timeout's start.
  const double patience = std::max(60 * timeout_, 600.0);
  if (seconds(waiting_ticks_) <= patience) return std::nullopt;
  Alarm stall = alarm(Alarm::Cause::stalled, patience, [](const Peer& peer) { return peer.beat == Beat::working; });
  if (stall.ranks.empty() && seconds(waiting_ticks_) <= patience + timeout_) return std::nullopt;
  return stall;
}

}  // namespace convoy
