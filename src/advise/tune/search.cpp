#include "advise/tune/search.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

#include "advise/tune/surrogate.h"
#include "record/statistics.h"

namespace convoy::tune {
namespace {

constexpr double kExploring = 0.8;  ///< Of the budget.
/// After a whole grid, beside a quarter as many as it has settings. On a noisy host every setting is a close call.
constexpr double kRepeats = 12;
constexpr size_t kMostObservations = 128;
constexpr size_t kMostCandidates = 4096;
constexpr size_t kAdvisers = 3;  ///< The best settings, whose diagnoses are followed.
/// A remedy is expected to win back this much of the loss that it is for.
constexpr double kRelief = 0.7;

using Entry = Standings::Entry;
using Observation = Surrogate::Observation;

/// Brings costs to the surrogate's scale. Failures, and the few far worse than all others, would flatten the rest.
class Scale {
 public:
  explicit Scale(const Standings& standings) {
    std::vector<double> costs;
    for (const Entry& entry : standings.entries()) {
      if (!std::isnan(entry.cost)) costs.push_back(entry.cost);
    }
    if (costs.empty()) return;
    std::ranges::sort(costs);
    middle_ = median(costs);
    const double least = standings.is_logarithmic() ? 0.1 : 1e-12;
    deviation_ = std::max({least, middle_ - costs.front(), (costs[3 * costs.size() / 4] - costs.front()) / 2});
  }

  double operator()(double cost) const { return std::isnan(cost) ? 2 : std::min(2.5, (cost - middle_) / deviation_); }
  double deviation() const { return deviation_; }

 private:
  double middle_ = 0;
  double deviation_ = 1;
};

/// What a trial's diagnosis says of the settings next to it.
void add_hints(const Space& space, const Entry& entry, const Scale& scale, std::vector<Observation>& observations) {
  for (const auto& [kind, share] : entry.trials.back()->losses) {
    for (size_t i = 0; i < space.parameters.size() && share >= 0.1; ++i) {
      const Parameter& parameter = space.parameters[i];
      Setting neighbour = entry.setting;
      if (!parameter.relieves.contains(kind)) continue;
      neighbour[i] += parameter.relieves.at(kind);
      if (neighbour[i] >= parameter.values.size()) continue;  // Also below zero.
      const double gain = std::min(2.0, -std::log(1 - kRelief * std::min(share, 1.0)) / scale.deviation());
      observations.push_back({neighbour, scale(entry.cost) - gain, 0.3 + gain / 2});
    }
  }
}

std::vector<Observation> observations_of(const Sweep& sweep, const Standings& standings, const Scale& scale) {
  const std::vector<Entry>& entries = standings.entries();
  const double noise =
      std::max(0.1, standings.noise().value_or(standings.is_logarithmic() ? 0.03 : 0) / scale.deviation());
  std::vector<Observation> observations;
  // Of many, the best half is kept, and the others are thinned out.
  for (size_t i = 0; i < entries.size(); i += i < kMostObservations / 2 ? 1 : 1 + entries.size() / kMostObservations) {
    observations.push_back({entries[i].setting, scale(entries[i].cost),
                            entries[i].has_finished ? noise / std::sqrt(entries[i].runs) : 0.3});
  }
  std::vector<Observation> hints;
  for (const Entry& entry : entries) {
    const bool is_latest = entry.trials.back() == &sweep.trials.back();
    if (is_latest || &entry < entries.data() + kAdvisers) add_hints(sweep.space, entry, scale, hints);
  }
  std::erase_if(hints, [&](const Observation& hint) { return standings.find(hint.setting) != nullptr; });
  observations.insert(observations.end(), hints.begin(), hints.end());
  return observations;
}

/// All that are untried. Of a large space: those that differ from the best in one value, and some at random.
std::set<Setting> candidates_of(const Space& space, const Standings& standings, const Random& random) {
  std::set<Setting> candidates;
  for (uint64_t i = 0; i < kMostCandidates && i < space.size(); ++i) {
    Setting setting = space.at(i);
    for (size_t k = 0; k < setting.size() && space.size() > kMostCandidates; ++k) {
      setting[k] = random.fork(i).below(k, space.parameters[k].values.size());
    }
    candidates.insert(std::move(setting));
  }
  for (size_t k = 0; k < space.parameters.size(); ++k) {
    Setting setting = standings.entries().front().setting;
    for (setting[k] = 0; setting[k] < space.parameters[k].values.size(); ++setting[k]) candidates.insert(setting);
  }
  for (const Entry& entry : standings.entries()) candidates.erase(entry.setting);
  return candidates;
}

std::optional<Setting> most_promising(const Sweep& sweep, const Standings& standings, const Random& random) {
  const Scale scale(standings);
  const Surrogate surrogate(sweep.space, observations_of(sweep, standings, scale));
  const double best = scale(standings.entries().front().cost);
  std::optional<Setting> chosen;
  double most = -1;
  uint64_t counter = 0;
  for (const Setting& setting : candidates_of(sweep.space, standings, random.fork("candidates"))) {
    // The seed decides among those that promise about as much.
    const double promise = surrogate.expected_improvement(setting, best) * (1 + 0.1 * random.uniform(counter++));
    if (promise > most) std::tie(chosen, most) = std::pair(setting, promise);
  }
  return chosen;
}

}  // namespace

Setting any_untried(const Space& space, const Standings& standings, const Random& random) {
  for (uint64_t counter = 0;; ++counter) {
    Setting setting = space.at(random.below(counter, static_cast<uint64_t>(space.size())));
    if (standings.find(setting) == nullptr) return setting;
  }
}

double Budget::seconds_left(const Sweep& sweep) const {
  double left = seconds.value_or(INFINITY);
  for (const Trial& trial : sweep.trials) left -= trial.seconds;
  return left;
}

std::optional<Setting> next_setting(const Sweep& sweep, const Budget& budget, const Random& random) {
  const Standings standings(sweep);
  const double trials_left = budget.trials ? static_cast<double>(*budget.trials - std::ssize(sweep.trials)) : INFINITY;
  const double seconds_left = budget.seconds_left(sweep);
  const bool needs_as_long = sweep.goal.follows_time && standings.best() != nullptr;
  if (trials_left <= 0 || seconds_left <= (needs_as_long ? standings.best()->trials[0]->seconds / 2 : 0))
    return std::nullopt;
  if (sweep.trials.empty()) return sweep.space.initial();

  const double untried = sweep.space.size() - static_cast<double>(standings.entries().size());
  if (untried == 0 && sweep.trials.size() >= 1.25 * sweep.space.size() + kRepeats) return std::nullopt;
  const bool is_late = (trials_left < untried && sweep.trials.size() >= kExploring * *budget.trials) ||
                       (budget.seconds && seconds_left <= (1 - kExploring) * *budget.seconds);
  if (std::optional<Setting> again = standings.close_call(); untried == 0 || (is_late && again)) return again;
  const Random chance = random.fork(sweep.trials.size());
  // A grid runs in random order, or a host that grows slower would seem an effect of the first parameter.
  if (!budget.trials && !budget.seconds) return any_untried(sweep.space, standings, chance);
  return most_promising(sweep, standings, chance);
}

/// A setting that has finished before gets longer, so that one disturbance does not throw it out.
double hopeless_after(const Sweep& sweep, const Setting& setting) {
  const Standings standings(sweep);
  if (!sweep.goal.follows_time || standings.best() == nullptr) return INFINITY;
  double seconds = 0;
  for (const Trial* trial : standings.best()->trials) seconds += trial->seconds / standings.best()->runs;
  return 0.5 + seconds * (standings.find(setting) != nullptr ? 5 : 1.5);
}

}  // namespace convoy::tune
