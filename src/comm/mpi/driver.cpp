#include "comm/mpi/driver.h"

#include <unistd.h>

#include <algorithm>
#include <string>

namespace convoy::mpi {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// A call of MPI's moves one segment of a message, or one stage of a collective.
constexpr int kPollsPerTurn = 8;
/// For so long after something has moved, a waiting rank does not sleep.
constexpr Clock::duration kAlertness = 1ms;

/// Each waking takes the processor from a kernel, so the thread sleeps for as long as the link takes to carry a small
/// part of what a socket holds.
std::chrono::duration<double> nap_for(const Pipeline& pipeline) {
  constexpr double kBytesInNap = 256 << 10;
  return std::chrono::duration<double>(std::clamp(kBytesInNap * pipeline.seconds_per_byte(), 250e-6, 2e-3));
}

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
      _exit(1);  // MPICH only asks its launcher, and returns.
    }
    for (int poll = 0; poll < kPollsPerTurn && !pipeline_->is_at_rest(); ++poll) pipeline_->advance();

    if (pipeline_->is_at_rest()) {
      wake_.wait_until(lock, stop, heartbeats_->next_tick(), [this] { return !pipeline_->is_at_rest(); });
    } else {
      wake_.wait_for(lock, stop, nap_for(*pipeline_), [] { return false; });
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
    waited < kAlertness ? std::this_thread::yield() : std::this_thread::sleep_for(std::min(waited / 16, kAlertness));
  }
}

}  // namespace convoy::mpi
