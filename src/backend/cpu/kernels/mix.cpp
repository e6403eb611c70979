#include "backend/cpu/kernels/mix.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/kernels/mix.cpp"
#include <hwy/foreach_target.h>

#include "backend/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace convoy::cpu::kernels::HWY_NAMESPACE {
namespace {

void mix_simd(const Mix& sums) {
  const Mix m = sums;  // A copy, which the stores below cannot alias.
  for (int64_t j = 0; j < m.runs; ++j) {
    const std::span taps(m.taps + m.starts[j], m.taps + m.starts[j + 1]);
    const Vector start = taps.empty() || m.outer.empty() ? splat(m.fill) : zeros();
    for_each_vector(m.width, [&](int64_t i, auto lanes) {
      Vector total = start;
      for (const Term& tap : taps) {
        Vector sum = zeros();
        for (const Term& term : m.outer) {
          sum = hn::MulAdd(splat(term.weight), lanes.load(m.x + term.offset + tap.offset + i), sum);
        }
        total = hn::MulAdd(splat(tap.weight), sum, total);
      }
      lanes.store(total, m.y + j * m.width + i);
    });
  }
}

}  // namespace
}  // namespace convoy::cpu::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace convoy::cpu::kernels {

CONVOY_DISPATCH(mix, (const Mix& sums), (sums))

}  // namespace convoy::cpu::kernels
#endif
