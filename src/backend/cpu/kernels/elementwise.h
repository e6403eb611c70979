#pragma once

#include <cstdint>

#include "graph/ops/activation.h"

// Kernels on flat arrays. The output may be one of the inputs.

namespace convoy::cpu::kernels {

/// y = alpha · a + beta · b
void weighted_sum(float alpha, const float* a, float beta, const float* b, float* y, int64_t count);

/// y = a · b
void product(const float* a, const float* b, float* y, int64_t count);

void activate(const Activation& activation, const float* x, float* y, int64_t count);

/// `witness` is as in ActivationGradient.
void activate_gradient(const Activation& activation, const float* dy, const float* witness, float* dx, int64_t count);

}  // namespace convoy::cpu::kernels
