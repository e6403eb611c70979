#include "launch/supervisor.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "core/environment.h"
#include "launch/attempt.h"
#include "launch/crew.h"
#include "launch/poller.h"
#include "launch/process.h"
#include "launch/stop.h"

namespace convoy {
namespace {

/// 0, 1, 3, 7... seconds: most faults are over at once, but a host or a switch takes a while to come back.
void pause_before(int restart) {
  constexpr double kLongest = 60;
  const double seconds = std::min(std::exp2(restart - 1) - 1, kLongest);
  for (Poller poller; poller.now() < seconds && !stop_requested();) poller.wait();
}

}  // namespace

Verdict supervise(const LaunchOptions& options, const std::vector<std::string>& arguments, const Notify& notify) {
  Assignment assignment = {options, deal_ranks(options.hosts, options.workers), environment::own_program(), arguments};
  assignment.processes.resize(assignment.hosts.size());
  std::random_device random;
  const std::string token = fmt::format("{:08x}{:08x}", random(), random());
  const int max_restarts = options.max_restarts.value_or(0);
  const Attempt outer = current_attempt();  // A batch script may be restarting this process in its turn.

  for (int restarts = 0;; pause_before(++restarts)) {
    const Outcome outcome = run_crew(assignment, fmt::format("convoy-{}-{}", token, restarts),
                                     {{"CONVOY_JOB", outer.job.empty() ? token : outer.job},
                                      {"CONVOY_ATTEMPT", std::to_string(outer.number * (max_restarts + 1) + restarts)},
                                      {"CONVOY_RESTARTS", std::to_string(restarts)},
                                      {"CONVOY_ELAPSED", fmt::format("{:.2f}", outer.elapsed + process_age())}});
    if (const auto* verdict = std::get_if<Verdict>(&outcome)) return *verdict;

    const auto& [kind, message] = std::get<Failure>(outcome);
    if (kind == Failure::Kind::input) throw InputError("{}", message);
    if (kind == Failure::Kind::diverged) throw DivergedError("{}", message);
    const bool has_hope = assignment.has_started || assignment.was_killed;
    if (restarts == max_restarts || !has_hope || stop_requested()) throw RunError("{}", message);
    notify(fmt::format("{}. Restarting ({} of {})", message, restarts + 1, max_restarts));
  }
}

}  // namespace convoy
