#include "advise/tune/summary.h"

#include <cmath>
#include <ranges>

#include "advise/figures.h"
#include "advise/tune/standings.h"
#include "core/names.h"
#include "core/plural.h"

namespace convoy::tune {
namespace {

/// Each value's part in the cost, by least squares. A search does not try values equally often, so their plain means
/// would give one the credit for another's effect.
std::vector<std::vector<double>> fit_costs(const Space& space, const Standings& standings) {
  std::vector<std::vector<double>> parts;
  parts.reserve(space.parameters.size());
  for (const Parameter& parameter : space.parameters) parts.emplace_back(parameter.values.size());
  const auto residual = [&](const Standings::Entry& entry) {
    double rest = entry.cost - standings.best()->cost;
    for (size_t i = 0; i < parts.size(); ++i) rest -= parts[i][entry.setting[i]];
    return rest;
  };
  for (int round = 0; round < 100; ++round) {
    for (size_t i = 0; i < parts.size(); ++i) {
      std::vector<double> sums(parts[i].size());
      std::vector<double> counts(parts[i].size());
      for (const Standings::Entry& entry : standings.entries()) {
        if (std::isnan(entry.cost)) continue;
        sums[entry.setting[i]] += residual(entry);
        counts[entry.setting[i]] += 1;
      }
      for (size_t k = 0; k < sums.size(); ++k) parts[i][k] += counts[k] > 0 ? sums[k] / counts[k] : NAN;
    }
  }
  return parts;
}

std::vector<std::vector<Effect>> effects_of(const Sweep& sweep, const Standings& standings) {
  const Standings::Entry& best = *standings.best();
  std::vector<std::vector<Effect>> effects;
  for (const std::vector<double>& parts : fit_costs(sweep.space, standings)) {
    const double others = best.cost - parts[best.setting[effects.size()]];
    effects.emplace_back();
    for (const double part : parts) effects.back().push_back({standings.figure_of(others + part)});
  }
  for (const Trial& trial : sweep.trials) {
    for (size_t i = 0; i < effects.size(); ++i) {
      ++effects[i][trial.setting[i]].trials;
      effects[i][trial.setting[i]].failures += trial.outcome != Outcome::done ? 1 : 0;
    }
  }
  return effects;
}

/// Formats as "2.4 s", or as "accuracy 0.91".
std::string describe_figure(const Goal& goal, double figure) {
  return goal.figure.empty() ? duration(figure) : fmt::format("{} {:.5g}", goal.figure, figure);
}

std::string describe_gain(const Sweep& sweep, const Summary& summary) {
  const std::string best = describe_figure(sweep.goal, summary.best_figure);
  if (summary.best == sweep.space.initial()) return fmt::format("The default is the best: {}.", best);
  if (std::isnan(summary.default_figure)) return fmt::format("The best gives {}, and the default failed.", best);
  const std::string noise = std::isnan(summary.noise) ? "" : fmt::format(" of ±{:.1f}% a trial", 100 * summary.noise);
  return fmt::format("The best gives {} against the default's {}{}{}.", best,
                     describe_figure(sweep.goal, summary.default_figure),
                     std::isnan(summary.gain) ? "" : fmt::format(", a gain of {:.2f}×", summary.gain),
                     summary.is_within_noise ? ", which is within the noise" + noise : "");
}

}  // namespace

std::optional<Summary> summarize(const Sweep& sweep) {
  const Standings standings(sweep);
  const Standings::Entry* best = standings.best();
  if (best == nullptr) return std::nullopt;
  Summary summary{.best = best->setting,
                  .best_trial = static_cast<size_t>(best->trials.back() - sweep.trials.data()),
                  .best_figure = standings.figure_of(best->cost),
                  .effects = effects_of(sweep, standings)};
  if (standings.is_logarithmic()) summary.noise = standings.noise().value_or(kUnknown);
  if (const Standings::Entry* initial = standings.find(sweep.space.initial())) {
    summary.default_figure = standings.figure_of(initial->cost);
    if (standings.is_logarithmic()) summary.gain = std::exp(initial->cost - best->cost);
    summary.is_within_noise = initial != best && standings.is_close(*best, *initial);
  }
  for (const Standings::Entry& rival : standings.entries() | std::views::drop(1)) {
    if (standings.is_close(*best, rival)) summary.close_rivals.push_back(rival.setting);
  }
  return summary;
}

std::string describe_result(const Goal& goal, const Trial& trial) {
  switch (trial.outcome) {
    case Outcome::done:
      return describe_figure(goal, trial.figure) +
             (trial.bottleneck == Bottleneck::unknown ? "" : fmt::format(" ({})", name_of(trial.bottleneck)));
    case Outcome::hopeless:
      return fmt::format("ended as hopeless after {}", duration(trial.seconds));
    case Outcome::timed_out:
      return fmt::format("timed out after {}", duration(trial.seconds));
    case Outcome::crashed:
      return fmt::format("crashed with status {}", trial.exit_status.value_or(0));
    case Outcome::out_of_memory:
      return "ran out of memory, or was killed";
    case Outcome::silent:
      break;
  }
  return fmt::format("printed no number after {:?}", goal.figure);
}

std::vector<std::string> describe(const Sweep& sweep, const Summary& summary) {
  std::vector<std::string> sentences{describe_gain(sweep, summary)};
  if (const std::vector<Setting>& rivals = summary.close_rivals; !rivals.empty()) {
    sentences.push_back(fmt::format("Within the noise of the best: {}{}.", sweep.space.describe(rivals[0]),
                                    rivals.size() > 1 ? fmt::format(", and {} more", rivals.size() - 1) : ""));
  }
  if (const Trial& trial = sweep.trials[summary.best_trial]; trial.roof_share > 0) {
    sentences.push_back(trial.roof == Roof::roofline
                            ? fmt::format("Its steps run at {} of the roofline.", percent(trial.roof_share))
                            : fmt::format("It keeps {} of this host's cores busy.", percent(trial.roof_share)));
  }
  return sentences;
}

}  // namespace convoy::tune
