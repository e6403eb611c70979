#include "backend/cpu/convolution/partial_gradients.h"

#include <algorithm>

#include "backend/cpu/kernels/elementwise.h"
#include "backend/cpu/kernels/gemm.h"
#include "backend/cpu/kernels/transpose.h"

namespace convoy::cpu {

PartialGradients PartialGradients::allocate(Lowering& lowering, int64_t parts, int64_t rows, int64_t width) {
  const int64_t pitch = kernels::padded_pitch(width);
  return {lowering.temporary(parts * rows * pitch), parts, rows, pitch};
}

float* PartialGradients::sum_row(const Task& task, int64_t index) const {
  float* total = row(task, 0, index);
  for (int64_t part = 1; part < parts; ++part) kernels::weighted_sum(1, total, 1, row(task, part, index), total, pitch);
  return total;
}

void PartialGradients::add_merge(Lowering& lowering, const ConvolutionShape& shape) const {
  const int64_t taps = shape.sliding.taps();
  const int64_t channels = shape.group_inputs();
  lowering.add({lowering.divide(rows, parts * pitch), [=, *this, dw = lowering.output(0)](const Task& task) {
                  for (int64_t o = task.items.begin; o < task.items.end; ++o) {
                    float* to = task[dw] + o * channels * taps;
                    if (taps == 1 || channels == 1) {
                      std::copy_n(sum_row(task, o), channels * taps, to);
                    } else {
                      kernels::transpose(sum_row(task, o), channels, to, taps, taps, channels);
                    }
                  }
                }});
}

int64_t count_parts(int64_t blocks, int64_t pixels, int64_t grain, int threads) {
  if (threads == 1) return 1;
  const int64_t most = std::max<int64_t>(pixels / grain, 1);
  const auto imbalance = [&](int64_t parts) {
    return static_cast<double>(round_up(blocks * parts, threads)) / static_cast<double>(blocks * parts);
  };
  // A few tasks a thread let the others help one that is slowed, but are not worth many more copies.
  int64_t best = std::min(ceil_div(4 * int64_t{threads}, blocks), std::max<int64_t>(most / 8, 1));
  for (int64_t parts = best + 1; parts <= most && imbalance(best) > 1.05; ++parts) {
    if (imbalance(parts) < imbalance(best)) best = parts;
  }
  return best;
}

}  // namespace convoy::cpu
