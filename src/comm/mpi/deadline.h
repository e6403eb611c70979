#pragma once

#include <unistd.h>

#include <chrono>
#include <thread>

#include "comm/world.h"
#include "core/sleep.h"

namespace convoy::mpi {

/// Raises an alarm and ends the process, unless its scope ends in time. For the calls of MPI's that block, during which
/// there are no heartbeats. Time in which the process is suspended does not count.
class Deadline {
 public:
  Deadline(Alarm::Cause cause, double seconds, const WorldOptions& options)
      : thread_([=, &options](const std::stop_token& stop) {
          constexpr int kNaps = 32;
          for (int nap = 0; nap < kNaps; ++nap) {
            if (!sleep_unless_stopped(stop, std::chrono::duration<double>(seconds / kNaps))) return;
          }
          if (options.on_alarm) options.on_alarm({.cause = cause, .seconds = seconds});
          _exit(1);
        }) {}

 private:
  std::jthread thread_;
};

}  // namespace convoy::mpi
