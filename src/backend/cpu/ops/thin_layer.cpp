#include "backend/cpu/ops/thin_layer.h"

#include <algorithm>

#include "backend/cpu/kernels/gemm.h"
#include "backend/cpu/kernels/transpose.h"

namespace convoy::cpu {
namespace {

constexpr int64_t kMaxSamples = 64;
/// The rows of weights that are read side by side: few enough for the hardware to see them as streams.
constexpr int64_t kStreams = 12;
/// The columns of a block, times its samples: it stays in the second-level cache.
constexpr int64_t kBlockFloats = 32768;

void multiply(const kernels::Gemm& product) {
  kernels::Prefetch none;
  kernels::gemm(product, none);
}

}  // namespace

bool ThinLayer::applies() const { return samples <= kMaxSamples && inputs % kernels::simd_widths().lanes == 0; }

void ThinLayer::add_forward(Lowering& lowering, Slot x, Slot w, Slot bias, Slot y) const {
  // yᵀ = w · xᵀ, so that vectors run across the samples and the weights need no order but their own.
  const auto [lanes, widest] = kernels::simd_widths();
  const int64_t panel = std::min(widest, round_up(samples, lanes));
  const int64_t width = round_up(samples, panel);
  const int64_t rows = std::max(kStreams, round_up(samples, kernels::kTileRows));
  const Slot packed = lowering.temporary(width * inputs);
  lowering.add({lowering.divide(inputs, width), [=, *this](const Task& task) {
                  for (int64_t first = 0; first < samples; first += panel) {
                    float* to = task[packed] + first * inputs + task.items.begin * panel;
                    if (first + panel > samples) std::fill_n(to, task.items.size() * panel, 0);
                    kernels::transpose(task[x] + first * inputs + task.items.begin, inputs, to, panel,
                                       std::min(panel, samples - first), task.items.size());
                  }
                }});
  lowering.add({lowering.divide_products(outputs, inputs * width, {.grain = rows}),
                [=, *this](const Task& task) {
                  for (int64_t first = task.items.begin; first < task.items.end; first += rows) {
                    const int64_t count = std::min(rows, task.items.end - first);
                    for (int64_t i = 0; i < count; ++i) {
                      std::fill_n(task.scratch + i * width, width, bias ? task[bias][first + i] : 0);
                    }
                    multiply({.rows = count,
                              .columns = samples,
                              .depth = inputs,
                              .a = task[w] + first * inputs,
                              .a_row = inputs,
                              .b = task[packed],
                              .b_panel = inputs * panel,
                              .b_step = panel,
                              .c = task.scratch,
                              .c_row = width,
                              .accumulate = true});
                    kernels::transpose(task.scratch, width, task[y] + first, outputs, count, samples);
                  }
                },
                rows * width});
  lowering.describe("thin");
}

void ThinLayer::add_input_gradient(Lowering& lowering, Slot dy, Slot w, Slot dx) const {
  const int64_t panel = kernels::simd_widths().panel;
  const int64_t block = round_up(kBlockFloats / samples, panel);
  const int64_t depth = std::max(kStreams, 2 * samples);
  lowering.add({lowering.divide_products(ceil_div(inputs, panel), panel * outputs * (samples + kCachedFloatCost),
                                         {.tasks_per_worker = 1}),
                [=, *this](const Task& task) {
                  const int64_t end = std::min(task.items.end * panel, inputs);
                  for (int64_t column = task.items.begin * panel; column < end; column += block) {
                    for (int64_t first = 0; first < outputs; first += depth) {
                      multiply({.rows = samples,
                                .columns = std::min(block, end - column),
                                .depth = std::min(depth, outputs - first),
                                .a = task[dy] + first,
                                .a_row = outputs,
                                .b = task[w] + first * inputs + column,
                                .b_panel = panel,
                                .b_step = inputs,
                                .c = task[dx] + column,
                                .c_row = inputs,
                                .accumulate = first > 0});
                    }
                  }
                }});
  lowering.describe("thin");
}

void ThinLayer::add_weight_gradient(Lowering& lowering, Slot dy, Slot x, Slot dw) const {
  const int64_t panel = kernels::simd_widths().panel;
  const int64_t block = round_up(kBlockFloats / samples, panel);
  const int64_t rows = round_up(samples, kernels::kTileRows);
  lowering.add({lowering.divide_products(outputs, inputs * (samples + kCachedFloatCost), {rows, 4}),
                [=, *this](const Task& task) {
                  for (int64_t column = 0; column < inputs; column += block) {
                    for (int64_t first = task.items.begin; first < task.items.end; first += rows) {
                      multiply({.rows = std::min(rows, task.items.end - first),
                                .columns = std::min(block, inputs - column),
                                .depth = samples,
                                .a = task[dy] + first,
                                .a_row = 1,
                                .a_step = outputs,
                                .b = task[x] + column,
                                .b_panel = panel,
                                .b_step = inputs,
                                .c = task[dw] + first * inputs + column,
                                .c_row = inputs});
                    }
                  }
                }});
  lowering.describe("thin");
}

}  // namespace convoy::cpu
