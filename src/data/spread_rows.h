#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace convoy {

/// At most `count` of [0, rows), ascending: all of them if that is allowed, or else a few runs at even distances, from
/// the first row to the last. Runs are cheaper to read than single rows where a file is compressed.
inline std::vector<int64_t> spread_rows(int64_t rows, int64_t count) {
  constexpr int64_t kMaxRuns = 8;
  count = std::min(count, rows);
  const int64_t runs = std::min(count, kMaxRuns);
  std::vector<int64_t> chosen(count);
  for (int64_t i = 0; i < count; ++i) {
    const int64_t run = i * runs / count;
    chosen[i] = i + (rows - count) * run / std::max<int64_t>(1, runs - 1);
  }
  return chosen;
}

}  // namespace convoy
