#pragma once

#include <deque>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

#include "backend/torch/stream.h"

namespace convoy::aten {

/// The ranks' heartbeats show that their hosts live, but not that their GPUs reach each other. A sum that never ends
/// blocks every later call to its GPU, so a thread watches the sums, and gives them up.
class StallGuard {
 public:
  /// For the device of `stream`. `fault` returns what is wrong with the network, or nothing. `give_up` is called once
  /// at most, and ends all sums.
  StallGuard(const Stream& stream, double timeout, std::function<std::string()> fault, std::function<void()> give_up);

  /// Calls `queue`, unless the sums were given up, and watches the mark that it returns.
  Mark watch(const std::function<Mark()>& queue);
  /// Throws a RunError if they were.
  void check() const;
  /// Waits for a mark that is watched. Never throws.
  static void drain(const Mark& mark) noexcept;
  /// Stops watching, and gives up any sums that are left. Returns whether all have ended by themselves.
  bool finish() noexcept;

 private:
  void run(const std::stop_token& stop, double timeout, const std::function<std::string()>& fault);
  /// Returns false if the oldest sum is still the same one.
  bool forget_ended();

  Stream stream_;
  std::function<void()> give_up_;
  std::timed_mutex queueing_;
  mutable std::mutex mutex_;  ///< For the next two.
  std::deque<Mark> unfinished_;
  std::string cause_;
  std::jthread thread_;
};

}  // namespace convoy::aten
