#pragma once

#include <cstdint>

#include "backend/cpu/geometry.h"

namespace convoy::cpu::kernels {

/// A pooling of channels-last tensors. The choice of a maximum is the row-major index of its tap in the window: one
/// byte for each element of y, or four where the window has more taps than a byte can tell apart.
struct Pool {
  static constexpr int64_t kScratchPerTap = 4;

  Sliding sliding;
  int64_t channels = 0;
  bool count_padding = false;

  int64_t scratch_floats() const { return sliding.taps() * kScratchPerTap; }
  bool has_narrow_choices() const { return sliding.taps() <= 256; }
  int64_t choice_floats() const { return ceil_div(sliding.output_pixels() * channels, has_narrow_choices() ? 4 : 1); }
};

/// These compute some pixels of y. `choices` may be null.
void max_pool(const Pool& pool, const float* x, float* y, void* choices, Range pixels, float* scratch);
void average_pool(const Pool& pool, const float* x, float* y, Range pixels, float* scratch);

/// Computes some pixels of dx, each from the windows that cover it: for an average, if there are no choices.
void pool_gradient(const Pool& pool, const float* dy, const void* choices, float* dx, Range pixels, float* scratch);

}  // namespace convoy::cpu::kernels
