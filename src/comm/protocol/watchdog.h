#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "comm/alarm.h"

namespace convoy {

/// What a heartbeat says of its rank.
enum class Beat : uint8_t {
  working,
  waiting,  ///< In a collective call.
  last,     ///< The rank is about to end MPI, and will send no more.
};

/// Judges some other ranks by their heartbeats. It counts its own ticks rather than reading a clock, so a job that is
/// suspended and resumed as a whole raises no alarm.
class Watchdog {
 public:
  struct Peer {
    int rank = 0;
    std::string host;
    Beat beat = Beat::working;
    int64_t silent_ticks = 0;
    bool is_dead = false;
  };

  Watchdog(std::vector<Peer> peers, std::string own_host, double timeout);

  /// How often to beat and to tick.
  double period() const { return period_; }
  const std::vector<Peer>& peers() const { return peers_; }

  void hear(size_t peer, Beat beat);
  void find_dead(size_t peer) { peers_[peer].is_dead = true; }
  /// This rank's own wait has ended.
  void note_progress() { waiting_ticks_ = 0; }

  std::optional<Alarm> tick(Beat own);

 private:
  double seconds(int64_t ticks) const { return static_cast<double>(ticks) * period_; }
  template <typename Accuses>
  Alarm alarm(Alarm::Cause cause, double waited, const Accuses& accuses) const;

  std::vector<Peer> peers_;
  std::string own_host_;
  double timeout_;
  double period_;
  int64_t waiting_ticks_ = 0;
};

}  // namespace convoy
