#include "backend/cpu/kernels/transpose.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/kernels/transpose.cpp"
#include <hwy/foreach_target.h>

#include "backend/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace convoy::cpu::kernels::HWY_NAMESPACE {
namespace {

HWY_INLINE void transpose_4x4(const float* from, int64_t from_pitch, float* to, int64_t to_pitch) {
  const hn::Full128<float> four;
  const auto row = [&](int64_t i) { return hn::LoadU(four, from + i * from_pitch); };
  const auto low02 = hn::InterleaveLower(four, row(0), row(2));
  const auto low13 = hn::InterleaveLower(four, row(1), row(3));
  const auto high02 = hn::InterleaveUpper(four, row(0), row(2));
  const auto high13 = hn::InterleaveUpper(four, row(1), row(3));
  hn::StoreU(hn::InterleaveLower(four, low02, low13), four, to);
  hn::StoreU(hn::InterleaveUpper(four, low02, low13), four, to + to_pitch);
  hn::StoreU(hn::InterleaveLower(four, high02, high13), four, to + 2 * to_pitch);
  hn::StoreU(hn::InterleaveUpper(four, high02, high13), four, to + 3 * to_pitch);
}

void transpose_simd(const float* from, int64_t from_pitch, float* to, int64_t to_pitch, int64_t rows, int64_t columns) {
  const int64_t whole_rows = rows / 4 * 4;
  const int64_t whole_columns = columns / 4 * 4;
  for (int64_t column = 0; column < whole_columns; column += 4) {
    for (int64_t row = 0; row < whole_rows; row += 4) {
      transpose_4x4(from + row * from_pitch + column, from_pitch, to + column * to_pitch + row, to_pitch);
    }
  }
  for (int64_t column = whole_columns; column < columns; ++column) {
    for (int64_t row = 0; row < whole_rows; ++row) to[column * to_pitch + row] = from[row * from_pitch + column];
  }
  for (int64_t row = whole_rows; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) to[column * to_pitch + row] = from[row * from_pitch + column];
  }
}

}  // namespace
}  // namespace convoy::cpu::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace convoy::cpu::kernels {

CONVOY_DISPATCH(transpose,
                (const float* from, int64_t from_pitch, float* to, int64_t to_pitch, int64_t rows, int64_t columns),
                (from, from_pitch, to, to_pitch, rows, columns))

}  // namespace convoy::cpu::kernels
#endif
