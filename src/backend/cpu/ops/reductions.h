#pragma once

#include "backend/cpu/lowering.h"

// Sums over all the pixels of a channel. Each task sums its own pixels, and a second step adds those sums, in the order
// of the tasks and in double.

namespace convoy::cpu {

/// Adds the steps for sums = Σ dy and, given x, products = Σ dy · (x - centre). Any but dy may be absent.
void add_channel_sums(Lowering& lowering, const Shape& shape, Rows dy, Slot x, Slot centre, Slot sums, Slot products);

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
