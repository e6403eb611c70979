#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <span>
#include <thread>
#include <vector>

#include "comm/mpi/heartbeats.h"
#include "comm/mpi/pipeline.h"
#include "comm/world.h"

namespace convoy::mpi {

/// Keeps MPI going, which advances only inside its calls. While the rank computes, a thread of the driver's moves the
/// buckets and the heartbeats between naps. While the rank waits, it polls for itself, which spares it a wake-up.
class Driver {
 public:
  /// What one look at MPI has found.
  enum class Poll : uint8_t { nothing, progress, done };

  /// Starts the thread. Until then there is neither a pipeline nor a deadline.
  void start(int rank, std::span<const Identity> ranks, MPI_Comm roll_calls, const WorldOptions& options);
  /// Says goodbye to the ranks that watch this one, and ends the thread. Collective.
  void stop();

  /// Calls `body` with MPI and the pipeline to itself.
  template <typename Body>
  decltype(auto) locked(const Body& body) {
    const std::scoped_lock lock(mutex_);
    return body();
  }
  Pipeline& pipeline() { return *pipeline_; }  // NOLINT(bugprone-unchecked-optional-access)
  /// Tells the thread that the pipeline has work.
  void wake() { wake_.notify_one(); }

  /// Polls under the lock until it is done: hard at first, and then with naps, so that a long wait costs no processor.
  void await(const std::function<Poll()>& poll);

 private:
  void run(const std::stop_token& stop, const WorldOptions& options);

  std::vector<Group> groups_;
  std::mutex mutex_;
  std::condition_variable_any wake_;
  std::optional<Pipeline> pipeline_;
  std::optional<Heartbeats> heartbeats_;
  bool is_waiting_ = false;
  std::jthread thread_;
};

}  // namespace convoy::mpi
