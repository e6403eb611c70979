#pragma once

#include <cstdint>

namespace convoy::cpu::kernels {

/// Rows that are normalized one by one. Each has two statistics: its mean and its inverse deviation.
struct NormalizedRows {
  const float* x = nullptr;
  float* statistics = nullptr;
  const float* scale = nullptr;  ///< For each column, or absent.
  int64_t rows = 0;
  int64_t columns = 0;
};

/// Writes y, which may be x, and the statistics. The shift may be absent.
void layer_norm(const NormalizedRows& rows, float epsilon, const float* shift, float* y);

/// Writes dx, which may be dy. Adds the scale's gradient to the first row of `sums`, and the shift's to the second.
void layer_norm_gradient(const NormalizedRows& rows, const float* dy, float* dx, float* sums);

}  // namespace convoy::cpu::kernels
