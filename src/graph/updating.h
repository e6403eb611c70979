#pragma once

#include "graph/graph.h"
#include "graph/recipe.h"

namespace convoy {

/// Adds the nodes that move one parameter and its histories. `clip` may be absent.
void add_update(Graph& graph, const Variable& parameter, ValueId gradient, ValueId rate, ValueId clip,
                const Recipe& recipe);

}  // namespace convoy
