#pragma once

#include <cstdint>

#include "graph/ops/unary.h"

namespace convoy::cpu::kernels {

/// y may be x.
void unary(const Unary& op, const float* x, float* y, int64_t count);

/// dx may be dy or x.
void unary_gradient(const Unary& op, const float* dy, const float* x, float* dx, int64_t count);

}  // namespace convoy::cpu::kernels
