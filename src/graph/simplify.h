#pragma once

#include "graph/graph.h"

namespace convoy {

/// A graph with the same outputs that is cheaper on any back end, and cheaper to differentiate:
///
/// - a Binary sum or product that broadcasts nothing becomes a Sum or a Product, and x · sigmoid(x) becomes SiLU;
/// - a Scale by channel that follows a BatchNorm becomes part of it;
/// - a monotonic activation that precedes a max pooling moves behind it, where there are fewer elements;
/// - nodes that no output or variable depends on are dropped.
Graph simplify(const Graph& graph);

}  // namespace convoy
