#pragma once

#include "core/error.h"
#include "graph/graph.h"
#include "graph/recipe.h"

namespace convoy {

/// The net as the recipe trains it on that many ranks: with smoothed labels, and with its BatchNorms synchronized or
/// following at another pace. Tells `notify` of each such setting that finds nothing in the net to act on.
Graph with_recipe(const Graph& net, const Recipe& recipe, int ranks, const Notify& notify);

}  // namespace convoy
