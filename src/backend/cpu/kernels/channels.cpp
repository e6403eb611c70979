#include "backend/cpu/kernels/channels.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/kernels/channels.cpp"
#include <hwy/foreach_target.h>

#include "backend/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace convoy::cpu::kernels::HWY_NAMESPACE {
namespace {

/// Sums a few rows in registers before it touches the totals: that saves stores, and most of the rounding error.
template <bool kProducts>
void add_column_sums_as(const ColumnSums s) {
  constexpr int64_t kBand = 4;
  for (int64_t first = 0; first < s.rows; first += kBand) {
    const int64_t end = std::min(first + kBand, s.rows);
    for_each_vector(s.channels, [&](int64_t c, auto lanes) {
      const Vector centre = kProducts && s.centre != nullptr ? lanes.load(s.centre + c) : zeros();
      Vector sum = zeros();
      Vector product = zeros();
      for (int64_t row = first; row < end; ++row) {
        const Vector dy = lanes.load(s.dy + row * s.dy_pitch + c);
        sum += dy;
        if constexpr (kProducts) product = hn::MulAdd(dy, lanes.load(s.x + row * s.x_pitch + c) - centre, product);
      }
      lanes.store(sum + lanes.load(s.sums + c), s.sums + c);
      if constexpr (kProducts) lanes.store(product + lanes.load(s.products + c), s.products + c);
    });
  }
}

void add_column_sums_simd(const ColumnSums& columns) {
  columns.x != nullptr ? add_column_sums_as<true>(columns) : add_column_sums_as<false>(columns);
}

void blend_columns_simd(const ColumnBlend& blend) {
  const ColumnBlend s = blend;  // A copy, which the stores below cannot alias.
  for (int64_t at = 0; at < s.rows * s.channels; at += s.channels) {
    for_each_vector(s.channels, [&](int64_t c, auto lanes) {
      const Vector centred = lanes.load(s.x + at + c) - lanes.load(s.centre + c);
      const Vector rest = hn::MulAdd(lanes.load(s.b + c), centred, lanes.load(s.offset + c));
      lanes.store(hn::MulAdd(lanes.load(s.a + c), lanes.load(s.dy + at + c), rest), s.dx + at + c);
    });
  }
}

}  // namespace
}  // namespace convoy::cpu::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace convoy::cpu::kernels {

CONVOY_DISPATCH(add_column_sums, (const ColumnSums& columns), (columns))
CONVOY_DISPATCH(blend_columns, (const ColumnBlend& blend), (blend))

}  // namespace convoy::cpu::kernels
#endif
