#pragma once

#include <set>
#include <string>
#include <string_view>

#include "graph/head.h"

// Changes to how a net learns, which leave what it computes in testing alone.

namespace convoy {

/// Gives first values to the weights that a net without fillers would start at zero: He's, and small ones in the head.
Graph with_sound_fillers(const Graph& net, const Head& head);

/// Makes Caffe's running statistics follow as quickly as PyTorch's, as they would lag behind for thousands of steps.
/// With `thaw`, those that the net holds fixed follow too; a fresh head's always do.
Graph with_live_statistics(const Graph& net, bool thaw, const Head& fresh);

/// The variables of the layers that a comma-separated list names. An item is "body", for all but the head; or a shell
/// pattern, which also covers the names that go on after a dot or a slash. Throws an InputError if one names nothing.
std::set<std::string> variables_named(const Graph& net, std::string_view list, const Head& head);

/// A factor of zero freezes the variables: they get no gradient, and a BatchNorm among them uses its stored statistics.
Graph with_rate_factor(const Graph& net, const std::set<std::string>& variables, float factor);

/// Whether the weights are as PyTorch makes them before any training.
bool look_untrained(const TensorMap& weights);

}  // namespace convoy
