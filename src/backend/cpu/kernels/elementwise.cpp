#include "backend/cpu/kernels/elementwise.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/kernels/elementwise.cpp"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>

#include "backend/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace convoy::cpu::kernels::HWY_NAMESPACE {
namespace {

template <typename Function>
HWY_INLINE void map(const float* x, float* y, int64_t count, const Function& function) {
  for_each_vector(count, [&](int64_t i, auto lanes) { lanes.store(function(lanes.load(x + i)), y + i); });
}

template <typename Function>
HWY_INLINE void map(const float* a, const float* b, float* y, int64_t count, const Function& function) {
  for_each_vector(count,
                  [&](int64_t i, auto lanes) { lanes.store(function(lanes.load(a + i), lanes.load(b + i)), y + i); });
}

/// Highway's exp and tanh are for finite numbers, but a run that diverges must show it.
HWY_INLINE Vector keep_nan(Vector x, Vector y) { return hn::IfThenElse(hn::IsNaN(x), x, y); }
HWY_INLINE Vector within(Vector x, float limit) { return hn::Clamp(x, splat(-limit), splat(limit)); }

void weighted_sum_simd(float alpha, const float* a, float beta, const float* b, float* y, int64_t count) {
  map(a, b, y, count, [=](Vector u, Vector v) { return hn::MulAdd(splat(alpha), u, splat(beta) * v); });
}

void product_simd(const float* a, const float* b, float* y, int64_t count) {
  map(a, b, y, count, [](Vector u, Vector v) { return u * v; });
}

void activate_simd(const Activation& activation, const float* x, float* y, int64_t count) {
  const Vector slope = splat(activation.slope);
  const Vector low = splat(activation.low);
  const Vector high = splat(activation.high);
  switch (activation.kind) {
    case Activation::Kind::relu:
      return map(x, y, count, [&](Vector v) { return hn::IfThenElse(v > zeros(), v, v * slope); });
    case Activation::Kind::clip:
      return map(x, y, count, [&](Vector v) { return keep_nan(v, hn::Clamp(v, low, high)); });
    case Activation::Kind::tanh:
      return map(x, y, count, [](Vector v) { return keep_nan(v, hn::Tanh(Floats(), within(v, 10))); });
    case Activation::Kind::sigmoid:
      return map(x, y, count, [](Vector v) {
        return keep_nan(v, splat(1) / (splat(1) + hn::Exp(Floats(), hn::Neg(within(v, 88)))));
      });
  }
}

void activate_gradient_simd(const Activation& activation, const float* dy, const float* witness, float* dx,
                            int64_t count) {
  const Vector slope = splat(activation.slope);
  const Vector low = splat(activation.low);
  const Vector high = splat(activation.high);
  const auto apply = [&](const auto& function) { map(dy, witness, dx, count, function); };
  switch (activation.kind) {
    case Activation::Kind::relu:
      return apply([&](Vector g, Vector w) { return hn::IfThenElse(w > zeros(), g, g * slope); });
    case Activation::Kind::clip:
      return apply([&](Vector g, Vector y) { return hn::IfThenElseZero(hn::And(y > low, y < high), g); });
    case Activation::Kind::tanh:
      return apply([](Vector g, Vector y) { return g * hn::NegMulAdd(y, y, splat(1)); });
    case Activation::Kind::sigmoid:
      return apply([](Vector g, Vector y) { return g * y * (splat(1) - y); });
  }
}

}  // namespace
}  // namespace convoy::cpu::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace convoy::cpu::kernels {

CONVOY_DISPATCH(weighted_sum, (float alpha, const float* a, float beta, const float* b, float* y, int64_t count),
                (alpha, a, beta, b, y, count))
CONVOY_DISPATCH(product, (const float* a, const float* b, float* y, int64_t count), (a, b, y, count))
CONVOY_DISPATCH(activate, (const Activation& activation, const float* x, float* y, int64_t count),
                (activation, x, y, count))
CONVOY_DISPATCH(activate_gradient,
                (const Activation& activation, const float* dy, const float* witness, float* dx, int64_t count),
                (activation, dy, witness, dx, count))

}  // namespace convoy::cpu::kernels
#endif
