#pragma once

#include <cstdint>
#include <string>

#include "graph/recipe.h"

namespace convoy {

/// Works out what the recipe states in epochs, to the nearest iteration, and what it states for another batch.
Recipe fitted_to_data(Recipe recipe, int64_t rows, int64_t global_batch);

/// The rate of the update that follows `iteration` others, in a run of `iterations` in all.
float rate_at(const Schedule& schedule, int64_t iteration, int64_t iterations);

/// One line for the user: "sgd at a rate of 0.1, falling linearly to 0; weight decay 0.0001".
std::string summarize(const Recipe& recipe);

}  // namespace convoy
