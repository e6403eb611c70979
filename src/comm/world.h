#pragma once

#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "comm/alarm.h"
#include "core/collective.h"

namespace convoy {

/// A collective call cannot complete, because another rank has left. World::leave() tells why.
class PeerLeft : public std::runtime_error {
 public:
  PeerLeft() : std::runtime_error("another rank has left the job") {}
};

/// The ranks that a launcher started, joined by MPI. Each call begins with a roll call, so a rank that fails alone
/// strands nobody: it leaves, and the call in which the others wait for it throws PeerLeft.
class World : public Collective {
 public:
  /// The last call of every rank, whether it has finished, failed or caught PeerLeft. Returns every rank's note.
  virtual std::vector<std::string> leave(const std::string& note) = 0;
};

struct WorldOptions {
  std::string host;          ///< Ranks with the same one add up their gradients before any cross the network.
  double timeout = 60;       ///< Seconds.
  double time_to_join = 60;  ///< Likewise, for MPI to start.
  /// Is called once at most, on a thread of its own. If it returns, the whole job is aborted with status 1.
  std::function<void(const Alarm&)> on_alarm;
};

/// Loads and starts MPI, which ends with the result. For once in a process.
std::unique_ptr<World> join_world(const WorldOptions& options = {});

}  // namespace convoy

/// The entry point of the module that holds MPI. The caller owns the result.
extern "C" convoy::World* convoy_join_mpi(const convoy::WorldOptions& options);
