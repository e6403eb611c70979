#pragma once

#include "graph/op.h"

namespace convoy {

/// This rank's part of a count: count / divisor_for(Σ count over the ranks). The ranks meet here. (count) → share
struct RankShare {
  static constexpr std::string_view kName = "RankShare";

  Shapes infer(const InputShapes& in) const { return {in[0]}; }
};

}  // namespace convoy
