#pragma once

#include <array>

#include "graph/op.h"
#include "graph/ops/window.h"

namespace convoy {

/// The maximum or the mean of each window, channel by channel. Of equal maxima the first wins.
///
/// (x) → y, choice. `choice` tells the gradient where each maximum was, in a form that only the back end knows.
struct Pooling {
  static constexpr std::string_view kName = "Pooling";
  enum class Kind : uint8_t { max, average };

  Kind kind = Kind::max;
  Window window;               ///< Empty for one window over the whole input.
  bool round_up = false;       ///< See slide().
  bool count_padding = false;  ///< Whether a mean counts the window's padding (but never its overhang) as zeros.

  /// `window`, or the one that covers this input.
  Window window_for(const Shape& x) const;

  Shapes infer(const InputShapes& in) const;
  void differentiate(Backward& backward) const;
  void fields(auto&& visit) {
    visit("kind", kind);
    visit("window", window);
    visit("round_up", round_up);
    visit("count_padding", count_padding);
  }
};

constexpr auto names_of(Pooling::Kind /*tag*/) { return std::to_array<std::string_view>({"max", "average"}); }

/// (dy, choice for a maximum) → dx
struct PoolingGradient {
  static constexpr std::string_view kName = "PoolingGradient";
  Pooling forward;
  Shape input;

  Shapes infer(const InputShapes& /*in*/) const { return {input}; }
};

}  // namespace convoy
