#include "backend/cpu/kernels/update.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/kernels/update.cpp"
#include <hwy/foreach_target.h>

#include "backend/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace convoy::cpu::kernels::HWY_NAMESPACE {
namespace {

/// rule(g, h, v) moves the histories and returns what is taken from the weight.
template <int kHistories, bool kDecaysApart = false, typename Rule>
HWY_INLINE void apply(const Update& op, const UpdateOperands s, const Rule& rule) {
  const Vector factor = splat(s.clip * op.gradient_factor);
  const Vector decay = splat(kDecaysApart ? op.decay * s.rate * op.rate_multiplier : op.decay);
  const bool by_sign = op.regularizer == Regularizer::l1;
  for_each_vector(s.count, [&](int64_t i, auto lanes) {
    Vector w = lanes.load(s.weight + i);
    const Vector pull = by_sign ? hn::IfThenZeroElse(w == zeros(), hn::CopySign(splat(1), w)) : w;
    Vector g = factor * lanes.load(s.gradient + i);
    if constexpr (kDecaysApart) {
      w = hn::NegMulAdd(decay, pull, w);
    } else {
      g = hn::MulAdd(decay, pull, g);
    }
    Vector h = lanes.load(s.first_history + i);
    Vector v = kHistories == 2 ? lanes.load(s.second_history + i) : zeros();
    lanes.store(w - rule(g, h, v), s.weight + i);
    lanes.store(h, s.first_history + i);
    if constexpr (kHistories == 2) lanes.store(v, s.second_history + i);
  });
}

HWY_INLINE Vector blend(float keep, Vector old, Vector fresh) {
  return hn::MulAdd(splat(keep), old, splat(1 - keep) * fresh);
}

void update_by_adam(const Update& op, const UpdateOperands& operands) {
  const Optimizer optimizer = op.optimizer;
  const bool is_adamw = optimizer.rule == Optimizer::Rule::adamw;
  const AdamFactors factors = adam_factors(optimizer, operands.iteration);
  const Vector rate = splat(operands.rate * op.rate_multiplier * static_cast<float>(factors.correction));
  const Vector epsilon = splat(static_cast<float>(factors.epsilon));
  const auto rule = [&](Vector g, Vector& h, Vector& v) {
    h = blend(optimizer.momentum, h, g);
    v = blend(optimizer.square_decay, v, g * g);
    return rate * h / (hn::Sqrt(v) + epsilon);
  };
  is_adamw ? apply<2, true>(op, operands, rule) : apply<2>(op, operands, rule);
}

void update_by_blend(const Update& op, const UpdateOperands& operands) {
  const Optimizer optimizer = op.optimizer;
  const double a = share_of_sgd(optimizer.blend, operands.iteration);
  const Vector sgd = splat(static_cast<float>(a));
  const Vector rmsprop =
      splat(operands.rate > 0 ? static_cast<float>((1 - a) * optimizer.blend.rate / operands.rate) : 0);
  const Vector rate = splat(operands.rate * op.rate_multiplier);
  apply<2>(op, operands, [&](Vector g, Vector& h, Vector& v) {
    v = blend(optimizer.square_decay, v, g * g);
    h = hn::MulAdd(splat(optimizer.momentum), h, (sgd + rmsprop / (hn::Sqrt(v) + splat(optimizer.epsilon))) * g);
    return rate * h;
  });
}

void update_simd(const Update& op, const UpdateOperands& operands) {
  const float momentum = op.optimizer.momentum;
  const float square_decay = op.optimizer.square_decay;
  const Vector rate = splat(operands.rate * op.rate_multiplier);
  const Vector epsilon = splat(op.optimizer.epsilon);
  switch (op.optimizer.rule) {
    case Optimizer::Rule::sgd:
    case Optimizer::Rule::lars:
      return apply<1>(op, operands, [&](Vector g, Vector& h, Vector& /*v*/) {
        h = hn::MulAdd(splat(momentum), h, rate * g);
        return h;
      });
    case Optimizer::Rule::nesterov:
      return apply<1>(op, operands, [&](Vector g, Vector& h, Vector& /*v*/) {
        h = hn::MulAdd(splat(momentum), h, rate * g);
        return hn::MulAdd(splat(momentum), h, rate * g);
      });
    case Optimizer::Rule::adagrad:
      return apply<1>(op, operands, [&](Vector g, Vector& h, Vector& /*v*/) {
        h = hn::MulAdd(g, g, h);
        return rate * g / (hn::Sqrt(h) + epsilon);
      });
    case Optimizer::Rule::rmsprop:
      return apply<1>(op, operands, [&](Vector g, Vector& h, Vector& /*v*/) {
        h = blend(square_decay, h, g * g);
        return rate * g / (hn::Sqrt(h) + epsilon);
      });
    case Optimizer::Rule::adadelta:
      return apply<2>(op, operands, [&](Vector g, Vector& h, Vector& v) {
        h = blend(momentum, h, g * g);
        const Vector step = g * hn::Sqrt((v + epsilon) / (h + epsilon));
        v = blend(momentum, v, step * step);
        return rate * step;
      });
    case Optimizer::Rule::adam:
    case Optimizer::Rule::adamw:
      return update_by_adam(op, operands);
    case Optimizer::Rule::rmsprop_warmup:
      return update_by_blend(op, operands);
  }
}

void sum_of_squares_simd(const float* x, int64_t count, double* total) {
  constexpr int64_t kChunk = 512;  // Summed in fp32; the chunks' sums are not.
  *total = 0;
  for (int64_t first = 0; first < count; first += kChunk) {
    Vector sum = zeros();
    for_each_vector(std::min(kChunk, count - first), [&](int64_t i, auto lanes) {
      const Vector value = lanes.load(x + first + i);
      sum = hn::MulAdd(value, value, sum);
    });
    *total += hn::ReduceSum(Floats(), sum);
  }
}

}  // namespace
}  // namespace convoy::cpu::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace convoy::cpu::kernels {

CONVOY_DISPATCH(update, (const Update& op, const UpdateOperands& operands), (op, operands))
CONVOY_DISPATCH(sum_of_squares, (const float* x, int64_t count, double* total), (x, count, total))

}  // namespace convoy::cpu::kernels
#endif
