#pragma once

#include <optional>
#include <string>
#include <vector>

#include "advise/tune/sweep.h"

namespace convoy::tune {

/// What one value of a parameter does.
struct Effect {
  double figure = kUnknown;  ///< That the best setting would give with this value, if effects add up.
  int trials = 0;
  int failures = 0;  ///< With those that were cut short.
};

/// What a sweep has found.
struct Summary {
  Setting best;
  size_t best_trial = 0;  ///< The index of its last.
  double best_figure = 0;
  double default_figure = kUnknown;  ///< Unknown if the initial setting failed.
  double gain = kUnknown;            ///< How many times as good as that the best is, if all figures are positive.
  bool is_within_noise = false;      ///< The gain.
  double noise = kUnknown;           ///< A trial's deviation, as a share of its figure, if some setting ran twice.
  std::vector<Setting> close_rivals;
  std::vector<std::vector<Effect>> effects;  ///< By parameter and value.
};

/// None if no setting has finished.
std::optional<Summary> summarize(const Sweep& sweep);

/// Formats as "2.4 s (compute)" or "crashed with status 3".
std::string describe_result(const Goal& goal, const Trial& trial);
/// Sentences: the best against the default, close rivals, and the distance from the roof.
std::vector<std::string> describe(const Sweep& sweep, const Summary& summary);

}  // namespace convoy::tune
