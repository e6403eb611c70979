#include "launch/job.h"

#include <fmt/ranges.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <csignal>
#include <cstdlib>
#include <thread>
#include <utility>
#include <vector>

#include "core/error.h"
#include "core/plural.h"
#include "launch/inquest.h"
#include "launch/slurm_relay.h"

namespace convoy {
namespace {

// A rank's note is empty, or a digit for the kind, the host, a line break and the message.
std::string to_note(const Failure& failure) {
  return fmt::format("{}{}\n{}", static_cast<int>(failure.kind), host_name(), failure.message);
}
Failure failure_in(const std::string& note) {
  return {static_cast<Failure::Kind>(note[0] - '0'), note.substr(note.find('\n') + 1)};
}
std::string host_in(const std::string& note) { return note.substr(1, note.find('\n') - 1); }

/// Many ranks notice one fault, and cannot agree who tells of it. So each waits, the longer the more ranks come before
/// it, and the first to speak ends the others. One that may itself be cut off comes late.
std::chrono::duration<double> turn_to_speak(const Alarm& alarm, int rank) {
  constexpr double kLongest = 6;
  const auto before = rank - std::ranges::count_if(alarm.ranks, [&](int accused) { return accused < rank; });
  const bool accuses_all = !alarm.hears_other_hosts && !alarm.hosts.empty() && alarm.hosts[0] != alarm.hosts.back();
  return std::chrono::duration<double>(std::min(1.5 * std::log2(1 + before), kLongest) + (accuses_all ? 2.5 : 0));
}

}  // namespace

Job::Job(const LaunchOptions& options, SupervisorLink* supervisor, std::function<void(const Failure&)> on_fault)
    : supervisor_(supervisor), on_fault_(std::move(on_fault)), route_(choose_route(options)) {
  if (launcher_.ranks == 1) {
    route_ = {};
    return;
  }
  prctl(PR_SET_PDEATHSIG, SIGKILL);  // A launcher that is killed cannot end its ranks.
  for (const auto& [name, value] : route_.variables) setenv(name.c_str(), value.c_str(), 1);
  const double timeout = options.timeout.value_or(kDefaultTimeout);
  constexpr double kSecondsToJoinForRank = 2;  // Ranks spin while MPI starts, which is slow if they share cores.
  std::optional<SlurmRelay> relay;
  if (const std::optional<int> socket = Launcher::slurms_socket()) relay.emplace(*socket);
  world_ = join_world({.host = host_name(),
                       .timeout = timeout,
                       .time_to_join = std::max(timeout, kDefaultTimeout) +
                                       kSecondsToJoinForRank * std::min(launcher_.ranks, kMaxRanksOnHost),
                       .on_alarm = [this](const Alarm& alarm) { raise(alarm); }});
  if (supervisor_ != nullptr) supervisor_->send(message::Joined{});
  if (world_->size() != launcher_.ranks) {
    throw InputError(
        "the launcher started {} ranks ({}), but MPI finds {}, so they would not work together. Start Convoy with the "
        "mpiexec of its own environment, with `srun --mpi=pmi2`, or with --workers",
        launcher_.ranks, launcher_.ranks_variable, world_->size());
  }
}

/// A supervisor has chosen with all hosts in view. Under another launcher each rank sees only its own.
Route Job::choose_route(const LaunchOptions& options) {
  if (supervisor_ != nullptr) {
    Environment given = own_environment();
    return {given["CONVOY_TRANSPORT"], given["CONVOY_DEVICE"]};
  }
  const std::vector<HostPorts> own = {{host_name(), own_ports()}};
  for (const LaunchOptions& tried : {options, LaunchOptions{}}) {
    try {
      return choose_routes(own, launcher_.is_one_host, tried)[0];
    } catch (const InputError&) {
      if (!refusal_) refusal_ = std::current_exception();
    }
  }
  return choose_routes(own, true, {})[0];
}

void Job::expect_as_asked() const {
  if (refusal_) std::rethrow_exception(refusal_);
}

void Job::raise(const Alarm& alarm) const {
  if (supervisor_ != nullptr) {
    supervisor_->send(message::Alarmed{launcher_.rank, alarm});
    while (true) pause();  // Until it has heard the others too, and kills this rank.
  }
  std::this_thread::sleep_for(turn_to_speak(alarm, launcher_.rank));
  const std::string witness = fmt::format("rank {} on {}{}", launcher_.rank, host_name(),
                                          launcher_.is_one_host ? "" : fmt::format(" ({})", route_.device));
  on_fault_({Failure::Kind::run, describe(alarm, witness)});
  Launcher::abort_job();
}

std::string Job::describe_link() {
  constexpr size_t kMostNamed = 4;
  std::vector<std::string> ends = ranks().gather_all(fmt::format("{} on {}", route_.device, host_name()));
  if (route_.device.empty()) return route_.transport + " within one host";
  std::vector<std::string> named;
  for (std::string& end : ends) {
    if (std::ranges::count(named, end) == 0) named.push_back(std::move(end));
  }
  return fmt::format("{} over {}{}", route_.transport, abridged(named, kMostNamed),
                     named.size() > kMostNamed ? " hosts" : "");
}

std::optional<Failure> Job::conclude(const std::optional<Failure>& own) {
  if (!world_) return own;
  const std::vector<std::string> notes = world_->leave(own ? to_note(*own) : "");
  const auto failed = [](const std::string& note) { return !note.empty(); };
  const auto first = std::ranges::find_if(notes, failed);
  if (first == notes.end()) return std::nullopt;

  Failure failure = failure_in(*first);
  if (std::ranges::all_of(notes,
                          [&](const std::string& note) { return failed(note) && failure_in(note) == failure; })) {
    return failure;
  }
  const auto count = std::ranges::count_if(notes, failed);
  failure.message = fmt::format("rank {} on {}{}: {}", first - notes.begin(), host_in(*first),
                                count > 1 ? fmt::format(", the first of {} that failed", count) : "", failure.message);
  return failure;
}

}  // namespace convoy
