#include "comm/mpi/driver.h"

#include <algorithm>
#include <string>

namespace convoy::mpi {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// A call of MPI's moves one segment of a message, or one stage of a collective.
const int kPollsPerTurn = getenv("X_POLLS") ? atoi(getenv("X_POLLS")) : 8;
/// Sockets hold several times what a link carries in a nap.
const Clock::duration kNap = getenv("X_NAP") ? atoi(getenv("X_NAP")) * 1us : 500us;
/// For so long after something has moved, a waiting rank does not sleep.
const Clock::duration kAlertness = getenv("X_ALERT") ? atoi(getenv("X_ALERT")) * 1us : 1000us;

}  // namespace

void Driver::start(int rank, std::span<const Identity> ranks, MPI_Comm roll_calls, const WorldOptions& options) {
  std::vector<std::string> hosts(ranks.size());
  std::ranges::transform(ranks, hosts.begin(), &Identity::host);
  groups_ = groups_of(rank, hosts);
  pipeline_.emplace(roll_calls, groups_, std::ranges::count(hosts, hosts[0]) == std::ssize(hosts));
  heartbeats_.emplace(rank, ranks, groups_, options.timeout);
  thread_ = std::jthread([this, &options](const std::stop_token& stop) { run(stop, options); });
}

void Driver::stop() {
  await([this] { return heartbeats_->finish() ? Poll::done : Poll::nothing; });
  thread_ = {};
}

void Driver::run(const std::stop_token& stop, const WorldOptions& options) {
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested()) {
    if (const std::optional<Alarm> alarm = heartbeats_->tick(is_waiting_ ? Beat::waiting : Beat::working)) {
      if (options.on_alarm) options.on_alarm(*alarm);
      MPI_Abort(MPI_COMM_WORLD, 1);
    }
    for (int poll = 0; poll < kPollsPerTurn && !pipeline_->is_at_rest(); ++poll) pipeline_->advance();

    if (pipeline_->is_at_rest()) {
      wake_.wait_until(lock, stop, heartbeats_->next_tick(), [this] { return !pipeline_->is_at_rest(); });
    } else {
      wake_.wait_for(lock, stop, kNap, [] { return false; });
    }
  }
}

void Driver::await(const std::function<Poll()>& poll) {
  for (Clock::time_point last_move = Clock::now();;) {
    std::unique_lock lock(mutex_);
    for (int i = 0; i < 2 * kPollsPerTurn; ++i) {
      const Poll found = poll();
      if (found == Poll::progress) last_move = Clock::now();
      is_waiting_ = found != Poll::done;
      if (is_waiting_) continue;
      if (heartbeats_) heartbeats_->note_progress();
      return;
    }
    lock.unlock();

    // A nap is a small part of the wait so far, so it never makes the rank late by much.
    const Clock::duration waited = Clock::now() - last_move;
    waited < kAlertness ? std::this_thread::yield() : std::this_thread::sleep_for(std::min(waited / 16, 2 * kNap));
  }
}

}  // namespace convoy::mpi
