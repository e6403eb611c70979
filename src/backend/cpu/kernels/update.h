#pragma once

#include <cstdint>

#include "graph/ops/update.h"

namespace convoy::cpu::kernels {

struct UpdateOperands {
  float* weight = nullptr;
  const float* gradient = nullptr;
  float* first_history = nullptr;
  float* second_history = nullptr;
  int64_t count = 0;
  float rate = 0;
  float clip = 1;
  int64_t iteration = 0;
};

/// Clips, averages, decays and applies the gradient in one pass over memory.
void update(const Update& op, const UpdateOperands& operands);

/// *total = Σ x²
void sum_of_squares(const float* x, int64_t count, double* total);

}  // namespace convoy::cpu::kernels
