#pragma once

#include <vector>

#include "graph/op.h"

namespace convoy {

/// The same elements in the same row-major order, under another shape. In `dims`, 0 copies the input's extent on that
/// axis, and one -1 takes what is left; so a reshape can serve any batch. (x) → y
struct Reshape {
  static constexpr std::string_view kName = "Reshape";
  std::vector<int64_t> dims;

  Shapes infer(const InputShapes& in) const;
  void differentiate(Backward& backward) const;
  void fields(auto&& visit) { visit("dims", dims); }
};

/// y = x, and no gradient flows back. (x) → y
struct StopGradient {
  static constexpr std::string_view kName = "StopGradient";

  Shapes infer(const InputShapes& in) const {
    in.expect_count(1, 1);
    return {in[0]};
  }
};

}  // namespace convoy
