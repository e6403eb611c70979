#pragma once

#include "graph/op.h"

namespace convoy {

/// What a total over `count` labels is divided by: a mean of nothing is zero.
template <typename Number>
constexpr Number divisor_for(Number count) {
  return count > 0 ? count : 1;
}

/// mean = total / divisor_for(count). It ends a composed loss whose count depends on the data, and tells
/// averaging_of() how to combine that over ranks and batches. Like any loss it starts with the scores and the
/// labels, so that predictions can be cut off there; but it reads neither, and gives a gradient only to the total.
///
/// (scores, labels, total [], count []) → mean, count
struct Average {
  static constexpr std::string_view kName = "Average";
  enum Input : uint8_t { kScores, kLabels, kTotal, kCount };

  Shapes infer(const InputShapes& in) const;
  void differentiate(Backward& backward) const;
};

}  // namespace convoy
