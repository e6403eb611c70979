#pragma once

#include <cstdint>

// Kernels on the columns of channels-last matrices: the backward passes of biases, scales and normalizations.

namespace convoy::cpu::kernels {

/// sums[c] += Σ dy[row, c] and, given x, products[c] += Σ dy[row, c] · (x[row, c] - centre[c]).
struct ColumnSums {
  const float* dy = nullptr;
  int64_t dy_pitch = 0;
  const float* x = nullptr;
  int64_t x_pitch = 0;
  const float* centre = nullptr;  ///< Zeros if absent.
  float* sums = nullptr;
  float* products = nullptr;
  int64_t rows = 0;
  int64_t channels = 0;
};

void add_column_sums(const ColumnSums& columns);

/// dx[row, c] = a[c] · dy[row, c] + b[c] · (x[row, c] - centre[c]) + offset[c]. dx may be dy.
struct ColumnBlend {
  const float* dy = nullptr;
  const float* x = nullptr;
  const float* a = nullptr;
  const float* b = nullptr;
  const float* centre = nullptr;
  const float* offset = nullptr;
  float* dx = nullptr;
  int64_t rows = 0;
  int64_t channels = 0;
};

void blend_columns(const ColumnBlend& blend);

}  // namespace convoy::cpu::kernels
