#pragma once

// SIGTERM, SIGINT and SIGUSR1 ask a job to stop. Signals belong to the whole process, and so does this state.

namespace convoy {

/// From now on those signals only make stop_requested() true, but a second Ctrl-C ends the process at once.
void catch_stop_signals();

/// Whether this process has had one. Other ranks may have it earlier, later or never, so they must agree on a step.
bool stop_requested();

/// Keeps the signals waiting, also across exec, so that a new process is not ended before it can catch them.
void hold_stop_signals();

/// Lets them through again, as catch_stop_signals() also does.
void release_stop_signals();

/// Holds Ctrl-Z back, so that other hosts can be told first.
class Suspension {
 public:
  Suspension();
  Suspension(const Suspension&) = delete;
  Suspension& operator=(const Suspension&) = delete;
  ~Suspension();

  static bool is_due();
  /// Returns when the process is continued.
  static void take();
};

}  // namespace convoy
