#pragma once

#include <cstdint>
#include <span>

#include "backend/cpu/program.h"

namespace convoy::cpu {

/// Gives each arena buffer an offset, such that two share memory only if they share no stage. Returns the size of the
/// arena in floats.
///
/// Buffers are placed from the largest down, each in the tightest gap that those before it leave during its stages
/// ("greedy by size": Pisarchyk and Lee, 2020).
int64_t plan_memory(std::span<Buffer> buffers);

}  // namespace convoy::cpu
