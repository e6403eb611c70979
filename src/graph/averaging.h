#pragma once

#include <cstdint>

#include "graph/graph.h"

namespace convoy {

/// How an output's values on several batches, or ranks, combine into its value on all their samples at once.
struct Averaging {
  enum class Kind : uint8_t {
    sum,         ///< They add up.
    by_samples,  ///< Their mean, weighted by the batches' sizes.
    by_count,    ///< Their mean, weighted by `count`, which depends on the data.
  };

  Kind kind = Kind::sum;
  ValueId count;
};

Averaging averaging_of(const Graph& graph, ValueId output);

}  // namespace convoy
