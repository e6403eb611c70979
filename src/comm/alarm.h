#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace convoy {

/// What one rank has noticed of a fault that no collective call would survive.
struct Alarm {
  enum class Cause : uint8_t {
    silent,   ///< No heartbeat came for the timeout: the ranks are frozen or cut off, or this one is cut off.
    dead,     ///< Their processes, on this host, are gone.
    stalled,  ///< Heartbeats come, but a collective call has waited for sixty timeouts, and at least ten minutes.
    joining,  ///< MPI has not started in time. No ranks are known.
    parting,  ///< MPI has not ended within the timeout. No ranks are known, and the job's work is done.
  };

  Cause cause = Cause::silent;
  double seconds = 0;              ///< How long was waited.
  std::vector<int> ranks;          ///< Of those that this rank exchanges gradients with; ascending.
  std::vector<std::string> hosts;  ///< Of each of those.
  bool hears_other_hosts = false;
};

}  // namespace convoy
