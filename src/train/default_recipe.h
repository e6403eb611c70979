#pragma once

#include <cstdint>

#include "graph/graph.h"
#include "graph/recipe.h"

// How a net is trained that comes with neither a solver nor a recipe of its own.

namespace convoy {

/// How much faster a new head learns than the pretrained layers before it.
inline constexpr float kNewHeadRateFactor = 10;

/// Adam, since its rate suits any scale of weights and inputs, with a rate that rises for half an epoch and then falls
/// in a straight line to zero. Nothing in it depends on the length of the run, which may change when it is resumed.
Recipe default_recipe(const Graph& net, bool fine_tunes, int64_t iterations_in_epoch);

/// For one rank: 32 photographs, and fewer of what is larger or is labelled pixel by pixel.
int64_t default_batch(const Shape& sample, bool scores_maps);

}  // namespace convoy
