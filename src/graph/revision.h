#pragma once

#include <functional>

#include "graph/graph.h"

namespace convoy {

/// Changes that keep a net's nodes and the ways between them. Each part may be left out.
struct Revision {
  std::function<void(Variable&)> variable;
  /// May change the op, even a BatchNorm's `training`, and the origin.
  std::function<void(Node&)> node;
};

/// Shapes follow anew. Throws an InputError if they no longer fit.
Graph revise(const Graph& net, const Revision& revision);

/// The first of `wish`, `wish`_2, ... that names no value.
std::string free_name(const Graph& graph, const std::string& wish);

}  // namespace convoy
