#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "comm/mpi/requests.h"
#include "comm/protocol/groups.h"
#include "comm/protocol/watchdog.h"

namespace convoy::mpi {

/// Who a rank is.
struct Identity {
  std::string host;
  std::string process_space;  ///< The same for ranks that see each other's processes; empty if that is unknown.
  pid_t process = 0;

  static Identity of_this_process(std::string host);
  std::string to_text() const;
  static Identity from_text(const std::string& text);
};

/// Exchanges heartbeats with the other members of this rank's groups. They take the gradients' own path, so a link that
/// fails silences them.
class Heartbeats {
 public:
  using Clock = std::chrono::steady_clock;

  Heartbeats(int rank, std::span<const Identity> ranks, std::span<const Group> groups, double timeout);

  Clock::time_point next_tick() const { return next_tick_; }
  /// Listens and beats, if it is time to.
  std::optional<Alarm> tick(Beat own);
  void note_progress() { watchdog_.note_progress(); }

  /// Sends the last beat. Returns whether all others' have come, so that MPI can end with no message under way.
  bool finish();

 private:
  struct Line {
    pid_t process = 0;  ///< If it can be seen from here.
    Beat beat = Beat::working;
    Requests next_beat;
  };

  void listen();
  void beat(Beat own);

  Watchdog watchdog_;
  std::vector<Line> lines_;  ///< To each of the watchdog's peers.
  Requests sent_;
  bool sent_last_ = false;
  Clock::time_point next_tick_ = Clock::now();
};

}  // namespace convoy::mpi
