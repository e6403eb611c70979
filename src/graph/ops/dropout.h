#pragma once

#include <string>

#include "core/random.h"
#include "graph/op.h"

namespace convoy {

/// Zeroes each element with probability `ratio`, and divides the others by 1 - ratio. A net for testing leaves it out.
///
/// The mask is a function of the seed, the sample's position in the training order and the element's row-major index
/// in the sample. So it is the same on any number of ranks, and the gradient draws it again rather than storing it.
///
/// (x) → y
struct Dropout {
  static constexpr std::string_view kName = "Dropout";
  float ratio = 0.5F;
  std::string stream;  ///< Tells this op's masks from those of the net's other dropouts.

  /// Element i of the sample at a position is kept if masks(seed).fork(position).uniform(i) ≥ ratio.
  Random masks(uint64_t seed) const { return Random(seed).fork("dropout").fork(stream); }

  Shapes infer(const InputShapes& in) const;
  void differentiate(Backward& backward) const;
  void fields(auto&& visit) {
    visit("ratio", ratio);
    visit("stream", stream);
  }
};

}  // namespace convoy
