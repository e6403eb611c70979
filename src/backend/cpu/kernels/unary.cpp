#include "backend/cpu/kernels/unary.h"

#include <array>
#include <cmath>
#include <numbers>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/kernels/unary.cpp"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>

#include "backend/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace convoy::cpu::kernels::HWY_NAMESPACE {
namespace {

using Kind = Unary::Kind;

constexpr float kRootHalf = std::numbers::sqrt2_v<float> / 2;
constexpr float kErfSlope = 2 * std::numbers::inv_sqrtpi_v<float>;  // At zero.

/// A function's value and derivative. Each kernel uses one, and the compiler drops the work for the other.
struct Point {
  Vector value;
  Vector slope;
};

/// exp(u) within 3e-7 of itself for u from -86 to 88; zero below, and exp(88) above. That takes half the instructions
/// of Highway's, whose range is the whole.
HWY_INLINE Vector exp_of(Vector u) {
  // u = n · log 2 + r. Adding 1.5 · 2²³ rounds n, and leaves it in the lowest bits.
  const Vector rounder = splat(0x1.8p23F);
  const Vector held = hn::Min(u, splat(88));
  const Vector rounded = hn::MulAdd(held, splat(std::numbers::log2e_v<float>), rounder);
  const Vector n = rounded - rounder;
  constexpr float kHead = 355.0F / 512;  // The first bits of log 2, whose product with n is exact.
  constexpr auto kTail = static_cast<float>(std::numbers::ln2 - kHead);
  const Vector r = hn::NegMulAdd(n, splat(kTail), hn::NegMulAdd(n, splat(kHead), held));
  Vector series = splat(1.0F / 720);
  for (const float term : {1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1.0F, 1.0F})
    series = hn::MulAdd(series, r, splat(term));
  const hn::RebindToUnsigned<Floats> bits;
  const auto scaled = hn::BitCast(bits, series) + hn::ShiftLeft<23>(hn::BitCast(bits, rounded));
  return hn::IfThenElseZero(u > splat(-86.5F), hn::BitCast(Floats(), scaled));
}

HWY_INLINE Vector sigmoid_of(Vector u) {
  return hn::IfThenElseZero(u > splat(-87), splat(1) / (splat(1) + exp_of(hn::Neg(u))));
}

HWY_INLINE Vector unit_clamp(Vector u) { return hn::Clamp(u, zeros(), splat(1)); }
HWY_INLINE auto within_unit(Vector u) { return hn::And(u > zeros(), u < splat(1)); }

/// 1 - erf(|u|) within 1.5e-7, given exp(-u²): formula 7.1.26 of Abramowitz and Stegun.
HWY_INLINE Vector erfc_of(Vector u, Vector bell) {
  const Vector t = splat(1) / hn::MulAdd(splat(0.3275911F), hn::Abs(u), splat(1));
  Vector sum = splat(1.061405429F);
  for (const float term : {-1.453152027F, 1.421413741F, -0.284496736F, 0.254829592F}) {
    sum = hn::MulAdd(sum, t, splat(term));
  }
  return sum * t * bell;
}

/// For the rare functions, whose special cases the standard library knows.
template <typename Function>
HWY_INLINE Vector lane_by_lane(Vector u, const Function& function) {
  std::array<float, kLanes> lanes{};
  store(u, lanes.data());
  for (float& lane : lanes) lane = function(lane);
  return load(lanes.data());
}

HWY_INLINE Vector power_of(Vector u, float exponent) {
  if (exponent == 1) return u;
  if (exponent == 2) return u * u;
  if (exponent == 0.5F) return hn::Sqrt(u);
  if (exponent == -0.5F) return splat(1) / hn::Sqrt(u);
  return lane_by_lane(u, [=](float base) { return std::pow(base, exponent); });
}

template <Kind kKind>
HWY_INLINE Point point_of(Vector u, float alpha) {
  const Vector one = splat(1);
  if constexpr (kKind == Kind::identity) {
    return {u, one};
  } else if constexpr (kKind == Kind::abs) {
    return {hn::Abs(u), hn::IfThenZeroElse(u == zeros(), hn::CopySign(one, u))};
  } else if constexpr (kKind == Kind::exp) {
    const Vector power = hn::Exp(Floats(), hn::Min(u, splat(104)));  // Its limit, where a float has long overflowed.
    return {power, power};
  } else if constexpr (kKind == Kind::log) {
    return {lane_by_lane(u, [](float lane) { return std::log(lane); }), one / u};
  } else if constexpr (kKind == Kind::power) {
    return {power_of(u, alpha), alpha == 0 ? zeros() : splat(alpha) * power_of(u, alpha - 1)};
  } else if constexpr (kKind == Kind::erf) {
    const Vector square = u * u;
    const Vector bell = exp_of(hn::Neg(square));
    const Vector series = hn::MulAdd(square, hn::MulAdd(square, splat(0.1F), splat(-1.0F / 3)), one);
    return {hn::IfThenElse(square < splat(1.0F / 64), splat(kErfSlope) * u * series,
                           hn::CopySign(one - erfc_of(u, bell), u)),
            splat(kErfSlope) * bell};
  } else if constexpr (kKind == Kind::step) {
    return {hn::IfThenElseZero(u > zeros(), one), zeros()};
  } else if constexpr (kKind == Kind::elu) {
    const Vector below = splat(alpha) * hn::Expm1(Floats(), hn::Clamp(u, splat(-80), zeros()));
    return {hn::IfThenElse(u > zeros(), u, below), hn::IfThenElse(u > zeros(), one, below + splat(alpha))};
  } else if constexpr (kKind == Kind::softplus) {
    return {hn::ZeroIfNegative(u) + hn::Log1p(Floats(), exp_of(hn::Neg(hn::Abs(u)))), sigmoid_of(u)};
  } else if constexpr (kKind == Kind::gelu) {
    const Vector bell = exp_of(splat(-0.5F) * u * u);
    const Vector tail = splat(0.5F) * erfc_of(splat(kRootHalf) * u, bell);
    const Vector share = hn::IfThenElse(u > zeros(), one - tail, tail);
    return {u * share, hn::MulAdd(splat(kErfSlope * kRootHalf / 2) * u, bell, share)};
  } else if constexpr (kKind == Kind::gelu_tanh) {
    // (1 + tanh(v)) / 2 = sigmoid(2 v)
    const Vector linear = splat(2 * kErfSlope * kRootHalf) * u;
    const Vector cubic = splat(0.044715F) * linear * u * u;
    const Vector share = sigmoid_of(linear + cubic);
    return {u * share, hn::MulAdd(share * (one - share), hn::MulAdd(splat(3), cubic, linear), share)};
  } else if constexpr (kKind == Kind::silu) {
    const Vector share = sigmoid_of(u);
    return {u * share, share * hn::MulAdd(u, one - share, one)};
  } else if constexpr (kKind == Kind::hard_sigmoid) {
    return {unit_clamp(u), hn::IfThenElseZero(within_unit(u), one)};
  } else {
    const Vector ramp = hn::MulAdd(u, splat(1.0F / 6), splat(0.5F));
    return {u * unit_clamp(ramp), unit_clamp(ramp) + hn::IfThenElseZero(within_unit(ramp), u * splat(1.0F / 6))};
  }
}

/// y = f(u) or, given dy, dy · f'(u) · scale. A NaN stays one: a run that diverges must show it.
template <Kind kKind>
void apply(const Unary op, const float* dy, const float* x, float* y, int64_t count) {
  const Vector scale = splat(op.scale);
  const Vector shift = splat(op.shift);
  if (dy == nullptr) {
    return for_each_vector(count, [&](int64_t i, auto lanes) {
      const Vector u = hn::MulAdd(lanes.load(x + i), scale, shift);
      lanes.store(hn::IfThenElse(hn::IsNaN(u), u, point_of<kKind>(u, op.alpha).value), y + i);
    });
  }
  for_each_vector(count, [&](int64_t i, auto lanes) {
    const Vector u = hn::MulAdd(lanes.load(x + i), scale, shift);
    lanes.store(lanes.load(dy + i) * scale * point_of<kKind>(u, op.alpha).slope, y + i);
  });
}

template <size_t... kKinds>
constexpr auto table_of(std::index_sequence<kKinds...> /*kinds*/) {
  return std::array{&apply<static_cast<Kind>(kKinds)>...};
}

void unary_gradient_simd(const Unary& op, const float* dy, const float* x, float* dx, int64_t count) {
  static constexpr auto kTable = table_of(std::make_index_sequence<names_of(Kind{}).size()>());
  kTable[static_cast<size_t>(op.kind)](op, dy, x, dx, count);
}

}  // namespace
}  // namespace convoy::cpu::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace convoy::cpu::kernels {

CONVOY_DISPATCH(unary_gradient, (const Unary& op, const float* dy, const float* x, float* dx, int64_t count),
                (op, dy, x, dx, count))

void unary(const Unary& op, const float* x, float* y, int64_t count) { unary_gradient(op, nullptr, x, y, count); }

}  // namespace convoy::cpu::kernels
#endif
