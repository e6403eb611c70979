#pragma once

#include <cstdint>

#include "backend/cpu/geometry.h"

// Convolutions in which each channel sees only itself. Tensors are channels-last, and weights are [taps, channels].

namespace convoy::cpu::kernels {

struct Depthwise {
  static constexpr int64_t kScratchPerTap = 4;

  Sliding sliding;
  int64_t channels = 0;
  int64_t x_pitch = 0;
  int64_t weight_pitch = 0;  ///< Whole vectors.
};

/// Writes some pixels of y as rows, `weight_pitch` apart.
void depthwise(const Depthwise& op, const float* x, const float* weights, Range pixels, float* rows, float* scratch);

/// Adds the part of some pixels of dy to the weights' gradient.
void depthwise_weight_gradient(const Depthwise& op, const float* x, const float* dy, int64_t dy_pitch, Range pixels,
                               float* gradient, float* scratch);

}  // namespace convoy::cpu::kernels
