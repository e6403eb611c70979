#pragma once

#include <cstdint>

#include "graph/recipe.h"

namespace convoy {

/// The rate of the update that follows `iteration` others, in a run of `iterations` in all.
float rate_at(const Schedule& schedule, int64_t iteration, int64_t iterations);

}  // namespace convoy
