#pragma once

#include "backend/cpu/lowering.h"

// Sums over all the pixels of a channel. Each task sums its own pixels, and a second step adds those sums, in the order
// of the tasks and in double.

namespace convoy::cpu {

/// Adds the steps for sums = Σ dy and, given x, products = Σ dy · (x - centre). Any but dy may be absent.
void add_channel_sums(Lowering& lowering, const Shape& shape, Rows dy, Slot x, Slot centre, Slot sums, Slot products);

/// The moment sums of each task of a step: see kernels::MomentRow.
struct TaskMoments {
  Slot slot;
  int64_t tasks = 0;
  int64_t channels = 0;

  static TaskMoments allocate(Lowering& lowering, const Division& division, int64_t channels);
  /// The task's own, cleared; or null, if none were allocated.
  float* begin(const Task& task) const;
  /// Adds the step that leaves the means, plus `bias` if there is one, and the variances in `moments`.
  void merge(Lowering& lowering, Slot bias, Slot moments) const;
};

}  // namespace convoy::cpu
