#include "backend/cpu/roofline.h"

#include <algorithm>
#include <cmath>

#include "backend/cpu/kernels/elementwise.h"
#include "backend/cpu/kernels/gemm.h"
#include "backend/cpu/pages.h"
#include "core/clock.h"

namespace convoy::cpu {
namespace {

double least_seconds(Team& team, const Step& step) {
  constexpr int kTries = 8;
  const Pages scratch(team.size() * step.scratch_floats);
  Solo ranks;
  const Run run;
  double least = INFINITY;
  for (int i = 0; i < kTries; ++i) {
    const double start = steady_seconds();
    team.run(step, {0, {}, scratch.floats().data(), {}, run, ranks}, step.scratch_floats);
    least = std::min(least, steady_seconds() - start);
  }
  return least;
}

double measure_flops(Team& team, bool pairs) {
  constexpr int64_t kRows = 2 * kernels::kTileRows;
  constexpr int64_t kProductsPerThread = 16384;
  const int64_t panel = kernels::simd_widths().panel;
  const int64_t depth = 4096 / panel;
  const int64_t products = team.size() * kProductsPerThread;
  const Step step{Division(products, kRows * panel * depth, team.size(), {}),
                  [=](const Task& task) {
                    float* b = task.scratch + kRows * depth;
                    kernels::Prefetch none;
                    kernels::gemm({.rows = kRows,
                                   .columns = panel,
                                   .depth = depth,
                                   .a = task.scratch,
                                   .a_row = depth,
                                   .b = b,
                                   .b_step = panel,
                                   .c = b + depth * panel,
                                   .c_row = panel,
                                   .pairs = pairs,
                                   .count = task.items.size()},
                                  none);
                  },
                  kRows * (depth + panel) + depth * panel};
  return static_cast<double>((pairs ? 4 : 2) * products * kRows * panel * depth) / least_seconds(team, step);
}

double measure_bytes(Team& team) {
  const int64_t floats = std::max<int64_t>(16, team.size()) << 21;
  const Pages arrays(2 * floats);
  const Step step{Division(floats, kStreamedFloatCost, team.size(), {}), [&](const Task& task) {
                    float* x = arrays.floats().data() + task.items.begin;
                    kernels::weighted_sum(0, x, 0, x + floats, x, task.items.size());
                  }};
  std::ranges::fill(arrays.floats().last(floats), 1);  // Pages that were never written are all one page of zeros.
  return static_cast<double>(3 * floats * sizeof(float)) / least_seconds(team, step);
}

}  // namespace

Roofline measure_roofline(Team& team, Bf16Unit bf16) {
  team.enlist();
  return {measure_flops(team, bf16 == Bf16Unit::avx512), measure_bytes(team)};
}

}  // namespace convoy::cpu
