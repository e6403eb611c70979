#include "backend/cpu/kernels/layer_norm.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/kernels/layer_norm.cpp"
#include <hwy/foreach_target.h>

#include "backend/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace convoy::cpu::kernels::HWY_NAMESPACE {
namespace {

void layer_norm_simd(const NormalizedRows& rows, float epsilon, const float* shift, float* y) {
  const NormalizedRows n = rows;  // A copy, which the stores below cannot alias.
  const float share = 1 / static_cast<float>(n.columns);
  for (int64_t row = 0; row < n.rows; ++row, y += n.columns) {
    const float* x = n.x + row * n.columns;
    Vector sum = zeros();
    for_each_vector(n.columns, [&](int64_t i, auto lanes) { sum += lanes.load(x + i); });
    const Vector mean = hn::SumOfLanes(Floats(), sum) * splat(share);
    Vector squares = zeros();
    for_each_vector(n.columns, [&](int64_t i, auto lanes) {
      const Vector centred = hn::IfThenElseZero(hn::FirstN(Floats(), lanes.count), lanes.load(x + i) - mean);
      squares = hn::MulAdd(centred, centred, squares);
    });
    const float inverse = 1 / std::sqrt(hn::ReduceSum(Floats(), squares) * share + epsilon);
    n.statistics[2 * row] = hn::GetLane(mean);
    n.statistics[2 * row + 1] = inverse;
    for_each_vector(n.columns, [&](int64_t i, auto lanes) {
      Vector value = (lanes.load(x + i) - mean) * splat(inverse);
      if (n.scale != nullptr) value *= lanes.load(n.scale + i);
      lanes.store(shift != nullptr ? value + lanes.load(shift + i) : value, y + i);
    });
  }
}

/// With z the normalized x and g = dy · scale: dx = (g - mean(g) - z · mean(g · z)) · inverse deviation.
void layer_norm_gradient_simd(const NormalizedRows& rows, const float* dy, float* dx, float* sums) {
  const NormalizedRows n = rows;
  const Vector share = splat(1 / static_cast<float>(n.columns));
  for (int64_t row = 0; row < n.rows; ++row, dy += n.columns, dx += n.columns) {
    const Vector mean = splat(n.statistics[2 * row]);
    const Vector inverse = splat(n.statistics[2 * row + 1]);
    const auto z = [&](int64_t i, auto lanes) { return (lanes.load(n.x + row * n.columns + i) - mean) * inverse; };
    const auto g = [&](int64_t i, auto lanes) {
      return n.scale != nullptr ? lanes.load(dy + i) * lanes.load(n.scale + i) : lanes.load(dy + i);
    };
    Vector sum = zeros();
    Vector products = zeros();
    for_each_vector(n.columns, [&](int64_t i, auto lanes) {
      const Vector arriving = lanes.load(dy + i);
      const Vector normal = z(i, lanes);
      sum += g(i, lanes);
      products = hn::MulAdd(g(i, lanes), normal, products);
      lanes.store(hn::MulAdd(arriving, normal, lanes.load(sums + i)), sums + i);
      lanes.store(arriving + lanes.load(sums + n.columns + i), sums + n.columns + i);
    });
    const Vector offset = hn::SumOfLanes(Floats(), sum) * share;
    const Vector slope = hn::SumOfLanes(Floats(), products) * share;
    for_each_vector(n.columns, [&](int64_t i, auto lanes) {
      lanes.store(hn::NegMulAdd(z(i, lanes), slope, g(i, lanes) - offset) * inverse, dx + i);
    });
  }
}

}  // namespace
}  // namespace convoy::cpu::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace convoy::cpu::kernels {

CONVOY_DISPATCH(layer_norm, (const NormalizedRows& rows, float epsilon, const float* shift, float* y),
                (rows, epsilon, shift, y))
CONVOY_DISPATCH(layer_norm_gradient, (const NormalizedRows& rows, const float* dy, float* dx, float* sums),
                (rows, dy, dx, sums))

}  // namespace convoy::cpu::kernels
#endif
