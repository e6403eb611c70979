#pragma once

#include <cstdint>
#include <optional>

#include "advise/tune/standings.h"
#include "advise/tune/sweep.h"
#include "core/random.h"

namespace convoy::tune {

/// For a whole sweep, however often it is resumed. Without either limit, every setting is tried.
struct Budget {
  std::optional<int64_t> trials;
  std::optional<double> seconds;

  /// Infinite without such a limit.
  double seconds_left(const Sweep& sweep) const;
};

/// One at random. The space must have one left.
Setting any_untried(const Space& space, const Standings& standings, const Random& random);

/// What to run next, or none if the sweep is over: the initial setting, then those that promise most, and in the last
/// fifth of the budget the close calls again.
std::optional<Setting> next_setting(const Sweep& sweep, const Budget& budget, const Random& random);

/// The seconds after which a trial of this setting can no longer win. Infinite if that cannot be told.
double hopeless_after(const Sweep& sweep, const Setting& setting);

}  // namespace convoy::tune
