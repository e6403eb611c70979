#pragma once

#include <cstdint>

#include "graph/op.h"

namespace convoy {

/// Every rank's x, one after another. The ranks meet here. (x [n, ...]) → [ranks · n, ...]
struct GatherRanks {
  static constexpr std::string_view kName = "GatherRanks";
  int64_t ranks = 1;

  Shapes infer(const InputShapes& in) const { return {Shape{ranks * in[0][0]} + in[0].slice(1)}; }
};

}  // namespace convoy
