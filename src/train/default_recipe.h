#pragma once

#include <cstdint>

#include "core/tensor.h"
#include "graph/recipe.h"

// How a net is trained that comes with neither a solver nor a recipe of its own.

namespace convoy {

/// For layers that start afresh: a new head, or a whole net.
inline constexpr float kFreshRate = 1e-3F;

/// For trained layers. Behind a BatchNorm a step only counts in proportion to the weights, and published ones differ
/// tenfold in size. Without one, nothing corrects what a large step does to later layers, and `weights` are not needed.
float fine_tuning_rate(bool normalizes, const TensorMap& weights);

/// Adam, since its rate suits any scale of inputs, with a rate that rises for half an epoch and then falls in a
/// straight line to zero. Nothing in it depends on the length of the run, which may change when it is resumed.
Recipe default_recipe(float rate, int64_t iterations_in_epoch);

/// For one rank: 32 photographs, and fewer of what is larger or is labelled pixel by pixel.
int64_t default_batch(const Shape& sample, bool scores_maps);

}  // namespace convoy
