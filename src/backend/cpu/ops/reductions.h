#pragma once

#include "backend/cpu/lowering.h"

// Sums over all the pixels of a channel. Each task sums its own pixels, and a second step adds those sums, in the order
// of the tasks and in double.

namespace convoy::cpu {

/// Adds the steps for sums = Σ dy and, given x, products = Σ dy · (x - centre). Any but dy may be absent.
void add_channel_sums(Lowering& lowering, const Shape& shape, Rows dy, Slot x, Slot centre, Slot sums, Slot products);

/// The pixels that stay in the first-level cache, for a kernel that reads them more than once.
constexpr int64_t pixels_in_cache(int64_t channels) { return ceil_div(4096, channels); }

/// Moment sums (see kernels::MomentRow), each about its own pivot, put together about one origin.
class MomentTotals {
 public:
  explicit MomentTotals(double origin) : origin_(origin) {}

  /// Takes one channel's column of rows that are `channels` long.
  void add(const float* column, int64_t channels);
  double mean() const { return origin_ + sum_ / count_; }
  /// The biased one.
  double variance() const;

 private:
  double origin_;
  double count_ = 0;
  double sum_ = 0;
  double squares_ = 0;
};

/// Rows of one float a channel, for each task of a step.
struct TaskRows {
  Slot slot;
  int64_t tasks = 0;
  int64_t channels = 0;
  int64_t pitch = 0;  ///< Between tasks: whole lines, so that no two write to one.

  static TaskRows allocate(Lowering& lowering, const Division& division, int64_t rows, int64_t channels);
  /// The task's own, cleared; or null, if none were allocated.
  float* begin(const Task& task) const;

  /// For two rows: adds the step that leaves their totals in `first` and `second`, either of which may be absent.
  void merge_sums(Lowering& lowering, Slot first, Slot second) const;
  /// For kernels::MomentRow: adds the step that leaves the means, plus any `bias`, and the variances in `moments`.
  void merge_moments(Lowering& lowering, Slot bias, Slot moments) const;
};

}  // namespace convoy::cpu
