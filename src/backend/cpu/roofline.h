#pragma once

#include "backend/backend.h"
#include "backend/cpu/team.h"

namespace convoy::cpu {

/// The best of several tries, on all threads: at a matrix product within the first-level cache, and at updating arrays
/// far larger than any cache.
Roofline measure_roofline(Team& team);

}  // namespace convoy::cpu
