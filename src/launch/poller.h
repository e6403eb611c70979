#pragma once

#include <poll.h>

#include <algorithm>
#include <chrono>
#include <set>
#include <vector>

namespace convoy {

/// The seconds between two signs of life of a rank, an agent or the supervisor.
constexpr double pulse_interval(double timeout) { return std::min(1.0, timeout / 5); }

/// The seconds that ssh, or MPI, may take to reach a host.
constexpr double time_to_connect(double timeout) { return std::max(5.0, timeout); }

/// Waits for descriptors, and keeps a clock for deadlines. That clock stands while the process is stopped, so a job
/// that was suspended as a whole does not wake to find everybody silent.
class Poller {
 public:
  /// For the next wait() only.
  void watch(int descriptor, short events = POLLIN);

  /// Returns at an event or a signal, or after a twentieth of a second.
  void wait();

  bool is_ready(int descriptor) const { return ready_.contains(descriptor); }

  /// Seconds, as of the last wait().
  double now() const { return now_; }

 private:
  std::vector<pollfd> watched_;
  std::set<int> ready_;
  std::chrono::steady_clock::time_point woke_ = std::chrono::steady_clock::now();
  double now_ = 0;
};

}  // namespace convoy
