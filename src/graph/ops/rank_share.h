#pragma once

#include "graph/op.h"

namespace convoy {

/// What turns this rank's mean into its part of the mean over all: divisor_for(count) / divisor_for(Σ count over the
/// ranks). The ranks meet here. (count) → share
struct RankShare {
  static constexpr std::string_view kName = "RankShare";

  Shapes infer(const InputShapes& in) const { return {in[0]}; }
};

}  // namespace convoy
