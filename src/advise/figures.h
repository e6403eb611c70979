#pragma once

#include <string>

#include "record/statistics.h"  // IWYU pragma: export

namespace convoy {

/// In bytes.
inline constexpr double kGigabit = 1e9 / 8;

/// Formats as "41%".
std::string percent(double share);
/// Formats as "180 ms", "2.4 s" or "35 min".
std::string duration(double seconds);
/// Formats bytes a second as "940 Mbit/s".
std::string bit_rate(double bytes);
/// Formats as "12.5 MiB".
std::string byte_size(double bytes);

}  // namespace convoy
