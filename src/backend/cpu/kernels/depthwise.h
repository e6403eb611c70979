#pragma once

#include <cstdint>

#include "backend/cpu/geometry.h"
#include "backend/cpu/kernels/prefetch.h"

// Convolutions in which each channel sees only itself. Tensors are channels-last, and weights are [taps, channels].

namespace convoy::cpu::kernels {

struct Depthwise {
  static constexpr int64_t kRun = 8;  ///< The neighbouring outputs that are computed together; fewer at a row's end.
  static constexpr int64_t kScratchPerTap = 6;

  Sliding sliding;
  int64_t channels = 0;
  int64_t x_pitch = 0;
  int64_t weight_pitch = 0;  ///< Whole vectors.

  int64_t runs_per_row() const { return ceil_div(sliding.output[2], kRun); }
  int64_t runs() const { return sliding.output_pixels() / sliding.output[2] * runs_per_row(); }
  Range pixels_of(Range some_runs) const {
    const auto start = [&](int64_t run) {
      return run / runs_per_row() * sliding.output[2] + run % runs_per_row() * kRun;
    };
    return {start(some_runs.begin), start(some_runs.end)};
  }
};

/// Writes the pixels of some runs of y as rows, `weight_pitch` apart. There must be room for kRun rows a run.
void depthwise(const Depthwise& op, const float* x, const float* weights, Range pixels, float* rows, float* scratch,
               Prefetch& prefetch);

/// Adds the part of some runs of dy to the weights' gradient.
void depthwise_weight_gradient(const Depthwise& op, const float* x, const float* dy, int64_t dy_pitch, Range pixels,
                               float* gradient, float* scratch, Prefetch& prefetch);

}  // namespace convoy::cpu::kernels
