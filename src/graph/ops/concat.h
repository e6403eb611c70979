#pragma once

#include <vector>

#include "graph/op.h"

namespace convoy {

/// Joins its inputs along an axis. (x...) → y
struct Concat {
  static constexpr std::string_view kName = "Concat";
  int64_t axis = 1;

  Shapes infer(const InputShapes& in) const;
  void differentiate(Backward& backward) const;
  void fields(auto&& visit) { visit("axis", axis); }
};

/// Cuts its input along an axis into parts of the given extents. (x) → y...
struct Split {
  static constexpr std::string_view kName = "Split";
  int64_t axis = 1;
  std::vector<int64_t> extents;

  Shapes infer(const InputShapes& in) const;
  void differentiate(Backward& backward) const;
  void fields(auto&& visit) {
    visit("axis", axis);
    visit("extents", extents);
  }
};

}  // namespace convoy
