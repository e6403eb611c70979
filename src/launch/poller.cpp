#include "launch/poller.h"

#include <utility>

namespace convoy {

void Poller::watch(int descriptor, short events) { watched_.push_back({.fd = descriptor, .events = events}); }

void Poller::wait() {
  constexpr int kMilliseconds = 50;
  constexpr double kLongestTurn = 0.2;  // The rest of a longer one was spent stopped.
  poll(watched_.data(), watched_.size(), kMilliseconds);
  ready_.clear();
  for (const pollfd& one : watched_) {
    if (one.revents != 0) ready_.insert(one.fd);
  }
  watched_.clear();

  const auto before = std::exchange(woke_, std::chrono::steady_clock::now());
  now_ += std::min(std::chrono::duration<double>(woke_ - before).count(), kLongestTurn);
}

}  // namespace convoy
