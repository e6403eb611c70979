#include "backend/cpu/kernels/lrn.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/kernels/lrn.cpp"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>

#include "backend/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace convoy::cpu::kernels::HWY_NAMESPACE {
namespace {

void mean_across_channels_simd(const float* from, float* to, int64_t rows, int64_t channels, int64_t size) {
  const int64_t reach = size / 2;
  const Vector weight = splat(1 / static_cast<float>(size));
  for (int64_t at = 0; at < rows * channels; at += channels) {
    for_each_vector(channels, [&](int64_t c, auto lanes) {
      Vector sum = zeros();
      if (c >= reach && c + kLanes + reach <= channels) {
        for (int64_t k = c - reach; k <= c + reach; ++k) sum += load(from + at + k);
      } else {
        for (int64_t k = c - reach; k <= c + reach; ++k) {
          const Vector channel = hn::Iota(Floats(), static_cast<float>(k));
          const auto inside = hn::And(channel >= zeros(), channel < splat(static_cast<float>(channels)));
          sum += hn::IfThenElseZero(inside, load(from + at + k));
        }
      }
      lanes.store(sum * weight, to + at + c);
    });
  }
}

HWY_INLINE Vector base_of(const Lrn& lrn, Vector m) { return hn::MulAdd(splat(lrn.alpha), m, splat(lrn.bias)); }

/// s^-beta. Nearly every net has beta = ¾, which needs only roots.
HWY_INLINE Vector inverse_power(Vector s, float beta) {
  if (beta != 0.75F) return hn::CallExp(Floats(), splat(-beta) * hn::CallLog(Floats(), s));
  const Vector root = hn::Sqrt(s);
  return splat(1) / (root * hn::Sqrt(root));
}

void lrn_normalize_simd(const Lrn lrn, const float* x, const float* m, float* y, int64_t count) {
  for_each_vector(count, [&](int64_t i, auto lanes) {
    lanes.store(lanes.load(x + i) * inverse_power(base_of(lrn, lanes.load(m + i)), lrn.beta), y + i);
  });
}

void lrn_gradient_terms_simd(const Lrn lrn, const float* dy, const float* x, const float* m, float* u, float* t,
                             int64_t count) {
  for_each_vector(count, [&](int64_t i, auto lanes) {
    const Vector s = base_of(lrn, lanes.load(m + i));
    const Vector scaled = lanes.load(dy + i) * inverse_power(s, lrn.beta);
    lanes.store(scaled, u + i);
    lanes.store(scaled * lanes.load(x + i) / s, t + i);
  });
}

void lrn_gradient_finish_simd(const Lrn lrn, const float* x, const float* mean_t, float* u, int64_t count) {
  const Vector factor = splat(2 * lrn.alpha * lrn.beta);
  for_each_vector(count, [&](int64_t i, auto lanes) {
    lanes.store(hn::NegMulAdd(factor * lanes.load(x + i), lanes.load(mean_t + i), lanes.load(u + i)), u + i);
  });
}

}  // namespace
}  // namespace convoy::cpu::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace convoy::cpu::kernels {

CONVOY_DISPATCH(mean_across_channels, (const float* from, float* to, int64_t rows, int64_t channels, int64_t size),
                (from, to, rows, channels, size))
CONVOY_DISPATCH(lrn_normalize, (const Lrn& lrn, const float* x, const float* m, float* y, int64_t count),
                (lrn, x, m, y, count))
CONVOY_DISPATCH(lrn_gradient_terms,
                (const Lrn& lrn, const float* dy, const float* x, const float* m, float* u, float* t, int64_t count),
                (lrn, dy, x, m, u, t, count))
CONVOY_DISPATCH(lrn_gradient_finish, (const Lrn& lrn, const float* x, const float* mean_t, float* u, int64_t count),
                (lrn, x, mean_t, u, count))

}  // namespace convoy::cpu::kernels
#endif
