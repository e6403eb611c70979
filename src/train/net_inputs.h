#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/error.h"
#include "graph/net.h"
#include "train/request.h"

// What a net says of its inputs before any data are open.

namespace convoy {

/// The batch that the net states, which is one rank's.
int64_t own_batch(const Net& net);
/// Whether the net says where all its samples are.
bool names_sources(const Net& net);
/// Whether they are there, too.
bool sources_exist(const Net& net);
/// The shapes of the net's inputs if it states them all, as a deploy net does. Without `batch`, each has its own.
std::optional<ShapeMap> stated_shapes(const Net& net, std::optional<int64_t> batch = std::nullopt);
/// What a crop or a mean says of the shapes, where there are no data to ask. Tells `notify` what it assumes.
std::optional<ShapeMap> assumed_shapes(const Net& net, int64_t batch, const Notify& notify);

/// For one rank: --batch, or else the net's own.
int64_t stated_batch(const Request& request, const Net& net);
/// The samples of one run of a plan on all ranks together.
int64_t requested_global_batch(const Request& request, const Net& net, int ranks);

/// None if the graph has no such input.
ValueId input_named(const Graph& graph, const std::string& name);

}  // namespace convoy
