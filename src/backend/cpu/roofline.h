#pragma once

#include "backend/cpu/options.h"
#include "backend/cpu/team.h"
#include "core/op_profile.h"

namespace convoy::cpu {

/// The best of several tries, on all threads: at a matrix product within the first-level cache, and at updating arrays
/// far larger than any cache. With AVX-512 BF16 the product is in bf16; AMX is not measured.
Roofline measure_roofline(Team& team, Bf16Unit bf16);

}  // namespace convoy::cpu
