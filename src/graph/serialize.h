#pragma once

#include <string>
#include <string_view>

#include "graph/graph.h"

namespace convoy {

/// A net's graph as JSON with a version, for model files. Gradients and updates are derived, and never stored.
std::string serialize(const Graph& graph);

/// Throws an InputError on text that is damaged, or that a later release wrote.
Graph deserialize_graph(std::string_view text);

}  // namespace convoy
