#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "graph/graph.h"

// A net's head is all that depends on the number of its scores: its last inner product or convolution, or several whose
// results are added, and whatever follows.

namespace convoy {

inline constexpr Filler kHeadFiller{.kind = Filler::Kind::gaussian, .deviation = 0.01F};

struct Head {
  std::vector<std::string> layers;  ///< Those that have variables, in order.
  std::set<std::string> variables;
};

Head head_of(const Graph& net, ValueId scores);

/// The net with `count` scores along axis 1. Throws an InputError if no layer decides that number, or if the layer
/// serves the rest of the net too.
Graph with_score_count(const Graph& net, ValueId scores, int64_t count);

inline int64_t score_count(const Shape& scores) { return channels_of(scores); }

}  // namespace convoy
