#pragma once

#include <fmt/format.h>

#include <cmath>
#include <cstdint>
#include <string>

namespace convoy {

constexpr double mebibytes(int64_t bytes) { return static_cast<double>(bytes) / (1 << 20); }

/// Formats as "1.5 GiB" or "230 MiB".
inline std::string format_bytes(int64_t bytes) {
  const double amount = mebibytes(bytes);
  return amount < 1024 ? fmt::format("{:.0f} MiB", std::ceil(amount)) : fmt::format("{:.1f} GiB", amount / 1024);
}

}  // namespace convoy
