#include <ATen/ops/_foreach_norm.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/where.h>

#include <cmath>

#include "backend/torch/rules.h"
#include "graph/ops/loss_scale.h"
#include "graph/ops/update.h"

namespace convoy::aten {
namespace {

/// Moves the histories, and returns what is taken from the weight: the formulas of graph/ops/update.h.
at::Tensor step_of(const Update& op, const UpdateOperands& operands, const at::Tensor& g, at::Tensor& h,
                   at::Tensor& v) {
  const Optimizer& o = op.optimizer;
  const at::Tensor r = operands.rate * op.rate_multiplier;
  const auto blend = [](const at::Tensor& old, float keep, const at::Tensor& fresh) {
    return old.lerp(fresh, 1 - keep);
  };
  switch (o.rule) {
    using enum Optimizer::Rule;
    case sgd:
    case lars:
      return h = (r * g).add_(h, o.momentum);
    case nesterov:
      h = (r * g).add_(h, o.momentum);
      return (r * g).add_(h, o.momentum);
    case adagrad:
      h = h.addcmul(g, g);
      return r * g / (h.sqrt() + o.epsilon);
    case rmsprop:
      h = blend(h, o.square_decay, g * g);
      return r * g / (h.sqrt() + o.epsilon);
    case adadelta: {
      h = blend(h, o.momentum, g * g);
      const at::Tensor u = g * ((v + o.epsilon) / (h + o.epsilon)).sqrt();
      v = blend(v, o.momentum, u * u);
      return r * u;
    }
    case rmsprop_warmup: {
      const double a = share_of_sgd(o.blend, operands.iteration);
      const at::Tensor factor = at::where(operands.rate > 0, (1 - a) * o.blend.rate / operands.rate, 0);
      v = blend(v, o.square_decay, g * g);
      h = ((a + factor / (v.sqrt() + o.epsilon)) * g).add_(h, o.momentum);
      return r * h;
    }
    case adam:
    case adamw:
      break;
  }
  const AdamFactors factors = adam_factors(o, operands.iteration);
  h = blend(h, o.momentum, g);
  v = blend(v, o.square_decay, g * g);
  return r * factors.correction * h / (v.sqrt() + factors.epsilon);
}

Tensors update(Call& call, const Update& op) {
  using enum Update::Input;
  return call.kernels.update(op, {call[kWeight], call[kGradient], call[kRate], call[kClip], call[kFirstHistory],
                                  call[kSecondHistory], call.run.iteration});
}

/// Of all inputs from `first` on, together.
at::Tensor norm_of_inputs(const Call& call, int first) {
  Tensors gradients(call.node.inputs.size() - first);
  for (int i = 0; i < std::ssize(gradients); ++i) gradients[i] = call[first + i];
  return at::stack(at::_foreach_norm(gradients)).norm();
}

at::Tensor clip_for(const at::Tensor& norm, float limit) { return at::where(norm > limit, limit / norm, 1); }

at::Tensor clip_factor(Call& call, const ClipFactor& op) { return clip_for(norm_of_inputs(call, 0), op.limit); }

at::Tensor trusted_rate(Call& call, const TrustedRate& op) {
  const at::Tensor clip = call[Update::kClip].defined() ? call[Update::kClip] : call.scalar(1);
  const at::Tensor w = call[Update::kWeight].norm();
  const at::Tensor g = call[Update::kGradient].norm() * clip * op.gradient_factor;
  const at::Tensor sees = (w > 0) & (g > 0);
  const at::Tensor t = at::where(sees, op.trust.coefficient * w / g.add(w, op.trust.decay), 1);
  if (op.trust.policy == Trust::Policy::gradient) return clip * at::where(sees, t.clamp_max(1), Trust::kBlindFactor);
  return op.trust.policy == Trust::Policy::clip ? call[Update::kRate].minimum(t) : call[Update::kRate] * t;
}

at::Tensor scale_of(const at::Tensor& state) {
  return (LossScale::kFirstExponent - state[LossScale::kHalvings]).exp2();
}

at::Tensor loss_scale(Call& call, const LossScale& /*op*/) { return scale_of(call[0]); }

Tensors unscale(Call& call, const Unscale& op) {
  const at::Tensor state = call[0];
  const at::Tensor halvings = state[LossScale::kHalvings];
  const at::Tensor factor = scale_of(state).reciprocal();
  const at::Tensor norm = norm_of_inputs(call, 1) * factor;
  const at::Tensor fits = norm.isfinite();
  const at::Tensor clip = op.limit < 0 ? factor : factor * clip_for(norm, op.limit);

  const at::Tensor overflows = (~fits).to(at::kFloat);
  const at::Tensor streak = at::where(fits, state[LossScale::kStreak] + 1, 0);
  const at::Tensor grows = (streak >= Unscale::kPatience).to(at::kFloat);
  return {at::where(fits, clip, at::where(halvings < Unscale::kMostHalvings, 0, call.scalar(NAN))),
          at::stack({(halvings + overflows - grows).clamp_min(Unscale::kFewestHalvings), streak * (1 - grows),
                     state[LossScale::kSkipped] + overflows})};
}

}  // namespace

Tensors Kernels::update(const Update& op, const UpdateOperands& operands) {
  const at::Tensor& w = operands.weight;
  const at::Tensor pull = op.regularizer == Regularizer::l1 ? w.sign() : w;
  const bool decays_apart = op.optimizer.rule == Optimizer::Rule::adamw;
  at::Tensor g = operands.clip.defined() ? operands.gradient * (operands.clip * op.gradient_factor)
                                         : operands.gradient * op.gradient_factor;
  if (op.decay != 0 && !decays_apart) g.add_(pull, op.decay);

  Tensors next{w, operands.first, operands.second};
  next[0] = w - step_of(op, operands, g, next[1], next[2]);
  if (op.decay != 0 && decays_apart) next[0].addcmul_(pull, operands.rate, -op.decay * op.rate_multiplier);
  if (op.may_skip) {
    const Tensors old{w, operands.first, operands.second};
    const at::Tensor skips = operands.clip == 0;
    for (int i = 0; i <= op.optimizer.histories(); ++i) next[i] = at::where(skips, old[i], next[i]);
  }
  return next;
}

void add_update_rules(Rules& rules) {
  rules.add(update);
  rules.add(clip_factor);
  rules.add(trusted_rate);
  rules.add(loss_scale);
  rules.add(unscale);
}

}  // namespace convoy::aten
