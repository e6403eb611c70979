#pragma once

#include <cstdint>

namespace convoy::cpu::kernels {

/// to[column · to_pitch + row] = from[row · from_pitch + column]
void transpose(const float* from, int64_t from_pitch, float* to, int64_t to_pitch, int64_t rows, int64_t columns);

}  // namespace convoy::cpu::kernels
