#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "backend/cpu/pages.h"
#include "core/shape.h"

namespace convoy::cpu::kernels {

/// Memory that a task will need after its next matrix products. They ask for it a few lines at a time, so that it
/// arrives while the CPU multiplies, and the copies and transforms between the products find it in cache.
class Prefetch {
 public:
  /// `rows` rows of `width` floats. What does not fit the queue is left to the hardware.
  void add(const float* first, int64_t width, int64_t rows = 1, int64_t pitch = 0) {
    if (size_ == std::ssize(queue_) || width <= 0 || rows <= 0) return;
    if (pitch == width) return add(first, width * rows);
    const int64_t lines = ceil_div(width, kLineFloats);
    queue_[size_++] = {first, lines, rows, pitch};
    remaining_ += lines * rows;
  }

  /// Spreads the queue evenly over products with this many multiplications in all.
  void pace(int64_t multiplications) { rate_ = (remaining_ << kRateBits) / std::max<int64_t>(multiplications, 1) + 1; }

  /// Called by a kernel for each bit of its work.
  void advance(int64_t multiplications) {
    credit_ += multiplications * rate_;
    if (credit_ >= kLeastBurst << kRateBits && remaining_ > 0) burst();
  }

 private:
  static constexpr int kRateBits = 24;
  static constexpr int64_t kLeastBurst = 4;
  static constexpr int64_t kMaxBurst = 24;  ///< About as many misses as a core can have outstanding.

  struct Region {
    const float* row;
    int64_t lines;
    int64_t rows;
    int64_t pitch;
  };

  [[gnu::noinline]] void burst() {
    int64_t lines = std::min({credit_ >> kRateBits, remaining_, kMaxBurst});
    credit_ -= lines << kRateBits;
    remaining_ -= lines;
    while (lines > 0) {
      Region& region = queue_[next_];
      const int64_t end = std::min(line_ + lines, region.lines);
      for (int64_t line = line_; line < end; ++line) __builtin_prefetch(region.row + line * kLineFloats, 0, 2);
      lines -= end - line_;
      line_ = end < region.lines ? end : 0;
      if (line_ > 0) break;
      region.row += region.pitch;
      if (--region.rows == 0) ++next_;
    }
  }

  std::array<Region, 64> queue_;  // Only the first size_ are set.
  int64_t size_ = 0;
  int64_t next_ = 0;
  int64_t line_ = 0;
  int64_t remaining_ = 0;
  int64_t rate_ = 0;
  int64_t credit_ = 0;
};

}  // namespace convoy::cpu::kernels
