// Replays a whole grid for searches with a budget, and for random ones. Prints the setting that each ends with.
// Usage: tune_replay SWEEP TRIALS SEEDS

#include <fmt/format.h>

#include <functional>
#include <iostream>
#include <span>

#include "advise/tune/search.h"
#include "advise/tune/standings.h"
#include "core/error.h"

namespace convoy::tune {
namespace {

using Chooser = std::function<std::optional<Setting>(const Sweep&, const Random&)>;

/// Each trial is one of the grid's runs of its setting.
Setting winner_of(const Sweep& grid, const Chooser& choose, const Random& random) {
  const Standings recorded(grid);
  Sweep sweep = grid;
  sweep.trials.clear();
  while (const std::optional<Setting> setting = choose(sweep, random)) {
    const std::vector<const Trial*>& runs = recorded.find(*setting)->trials;
    sweep.trials.push_back(*runs[random.fork("run").below(sweep.trials.size(), runs.size())]);
  }
  return Standings(sweep).entries().front().setting;
}

void print_winners(std::string_view name, const Sweep& grid, int seeds, const Chooser& choose) {
  for (int seed = 0; seed < seeds; ++seed) {
    fmt::print("{}\t{}\n", name, grid.space.describe(winner_of(grid, choose, Random(seed))));
  }
}

void replay(Sweep grid, int64_t trials, int seeds) {
  if (static_cast<double>(Standings(grid).entries().size()) != grid.space.size())
    throw InputError("the grid is not whole");
  const Chooser search = [&](const Sweep& sweep, const Random& random) {
    return next_setting(sweep, {trials}, random);
  };
  const Chooser at_random = [&](const Sweep& sweep, const Random& random) -> std::optional<Setting> {
    const int64_t done = std::ssize(sweep.trials);
    if (done >= trials || static_cast<double>(done) >= sweep.space.size()) return std::nullopt;
    return any_untried(sweep.space, Standings(sweep), random);
  };
  print_winners("Convoy's", grid, seeds, search);
  for (Trial& trial : grid.trials) trial.losses.clear();
  print_winners("The same, without the diagnoses", grid, seeds, search);
  print_winners("Random", grid, seeds, at_random);
}

}  // namespace
}  // namespace convoy::tune

int main(int count, char** words) try {
  const std::span arguments(words, count);
  if (count != 4) throw convoy::InputError("usage: tune_replay SWEEP TRIALS SEEDS");
  convoy::tune::replay(convoy::tune::read_sweep(arguments[1]), std::stoi(arguments[2]), std::stoi(arguments[3]));
  return 0;
} catch (const std::exception& error) {
  std::cerr << "tune_replay: " << error.what() << '\n';
  return 1;
}
