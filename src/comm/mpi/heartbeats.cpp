#include "comm/mpi/heartbeats.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <sstream>
#include <utility>

#include "core/environment.h"

namespace convoy::mpi {
namespace {

std::vector<Watchdog::Peer> peers_in(std::span<const Group> groups, int own, std::span<const Identity> ranks) {
  std::vector<Watchdog::Peer> peers;
  for (const Group& group : groups) {
    for (const int rank : group.members) {
      if (rank != own) peers.push_back({rank, ranks[rank].host});
    }
  }
  std::ranges::sort(peers, {}, &Watchdog::Peer::rank);
  return peers;
}

}  // namespace

Identity Identity::of_this_process(std::string host) {
  return {std::move(host), environment::process_space(), getpid()};
}

std::string Identity::to_text() const { return fmt::format("{}\n{} {}", process_space, process, host); }

Identity Identity::from_text(const std::string& text) {
  Identity identity;
  std::istringstream stream(text);
  std::getline(stream, identity.process_space) >> identity.process;
  std::getline(stream.ignore(), identity.host, '\0');
  return identity;
}

Heartbeats::Heartbeats(int rank, std::span<const Identity> ranks, std::span<const Group> groups, double timeout)
    : watchdog_(peers_in(groups, rank, ranks), ranks[rank].host, timeout), lines_(watchdog_.peers().size()) {
  const Identity& own = ranks[rank];
  for (size_t i = 0; i < lines_.size(); ++i) {
    const int peer = watchdog_.peers()[i].rank;
    if (!own.process_space.empty() && ranks[peer].process_space == own.process_space && ranks[peer].host == own.host) {
      lines_[i].process = ranks[peer].process;
    }
    lines_[i].next_beat.receive(std::span(&lines_[i].beat, 1), peer, kHeartbeatTag);
  }
}

void Heartbeats::listen() {
  for (size_t i = 0; i < lines_.size(); ++i) {
    Line& line = lines_[i];
    // MPI may need one call to take a message off the wire, and another to report it.
    while (!line.next_beat.empty() && (line.next_beat.test() || line.next_beat.test())) {
      watchdog_.hear(i, line.beat);
      if (line.beat != Beat::last)
        line.next_beat.receive(std::span(&line.beat, 1), watchdog_.peers()[i].rank, kHeartbeatTag);
    }
  }
}

void Heartbeats::beat(Beat own) {
  static constexpr std::array kBeats = {Beat::working, Beat::waiting, Beat::last};  // They outlive any send.
  if (std::exchange(sent_last_, sent_last_ || own == Beat::last)) return;
  for (const Watchdog::Peer& peer : watchdog_.peers()) {
    sent_.send(std::span(kBeats).subspan(static_cast<size_t>(own), 1), peer.rank, kHeartbeatTag);
  }
}

std::optional<Alarm> Heartbeats::tick(Beat own) {
  if (Clock::now() < next_tick_) return std::nullopt;
  next_tick_ = Clock::now() + std::chrono::round<Clock::duration>(std::chrono::duration<double>(watchdog_.period()));

  // Shared memory does not tell of a death, and not every launcher does.
  for (size_t i = 0; i < lines_.size(); ++i) {
    if (lines_[i].process != 0 && kill(lines_[i].process, 0) != 0 && errno == ESRCH) watchdog_.find_dead(i);
  }
  listen();
  std::optional<Alarm> alarm = watchdog_.tick(own);
  if (!alarm) beat(own);
  sent_.test();
  return alarm;
}

bool Heartbeats::finish() {
  beat(Beat::last);
  listen();
  return sent_.test() && std::ranges::all_of(lines_, [](const Line& line) { return line.next_beat.empty(); });
}

}  // namespace convoy::mpi
