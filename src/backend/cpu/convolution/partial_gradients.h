#pragma once

#include "backend/cpu/convolution/algorithms.h"

namespace convoy::cpu {

/// A weight gradient as our kernels sum it: for each output channel a row [taps][input channels], and several such
/// matrices where tasks share the pixels between them.
struct PartialGradients {
  Slot slot;
  int64_t parts = 1;
  int64_t rows = 0;
  int64_t pitch = 0;

  static PartialGradients allocate(Lowering& lowering, int64_t parts, int64_t rows, int64_t width);

  float* row(const Task& task, int64_t part, int64_t index) const { return task[slot] + (part * rows + index) * pitch; }
  /// Adds the other parts of a row to the first, in their order, and returns that.
  float* sum_row(const Task& task, int64_t index) const;

  /// Adds the step that sums the parts into the node's first output.
  void add_merge(Lowering& lowering, const ConvolutionShape& shape) const;
};

/// Into how many parts to cut the pixels, when there are `blocks` blocks of weights to work on, so that all threads get
/// the same. Each part costs a copy of the weights, so it should have `grain` pixels at least.
int64_t count_parts(int64_t blocks, int64_t pixels, int64_t grain, int threads);

}  // namespace convoy::cpu
