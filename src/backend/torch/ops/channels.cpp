#include <ATen/ops/addcmul.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/var_mean.h>
#include <ATen/ops/where.h>

#include <algorithm>
#include <cmath>

#include "backend/torch/fused_ops.h"
#include "backend/torch/rules.h"

namespace convoy::aten {
namespace {

/// A row for each position, and a column for each channel.
at::Tensor as_rows(const at::Tensor& x) {
  return x.dim() < 2 ? x.reshape({-1, 1}) : x.movedim(1, -1).reshape({-1, x.size(1)});
}

at::Tensor normalized(const at::Tensor& x, const Affine& affine) {
  return affine.mean.defined() ? (x - per_channel(affine.mean, x)) * per_channel(affine.inverse, x) : x;
}

at::Tensor dz_of(const Arriving& arriving) {
  const at::Tensor dy = arriving.more.defined() ? arriving.dy + arriving.more : arriving.dy;
  return arriving.mask.defined() ? at::where(arriving.mask, dy, dy * arriving.slope) : dy;
}

Arriving arriving_of(const Call& call, float slope) {
  return {call[ChannelSums::kDy], call[ChannelSums::kMore], call[ChannelSums::kMask], slope};
}

/// The means over all ranks of two vectors, of which this rank's stand for `count` values each; then the whole count.
Tensors means_over_ranks(Call& call, const at::Tensor& first, const at::Tensor& second, int64_t count) {
  const at::Tensor own = at::cat({first, second, call.scalar(1).view({1})}).to(at::kDouble) * count;
  const Tensors all = call.exchange.sum(own).split_with_sizes({first.numel(), second.numel(), 1});
  return {all[0] / all[2], all[1] / all[2], all[2]};
}

Tensors batch_statistics(Call& call, const BatchStatistics& op) {
  const int64_t own_count = pixels_of(call.input_shape(0));
  const Tensors moments = call.kernels.moments(call[0]);
  at::Tensor mean = moments[0];
  at::Tensor variance = moments[1];
  at::Tensor unbiased;
  if (op.norm.synchronized) {
    // The square of an fp32 mean is exact in double, so subtracting it loses nothing that fp32 could have shown.
    const Tensors all = means_over_ranks(call, mean, variance + mean.to(at::kDouble).square(), own_count);
    mean = all[0].to(at::kFloat);
    variance = (all[1] - all[0].square()).clamp_min(0).to(at::kFloat);
    unbiased = (variance * all[2] / (all[2] - 1).clamp_min(1)).to(at::kFloat);
  } else {
    unbiased = variance * (static_cast<double>(own_count) / static_cast<double>(std::max<int64_t>(own_count - 1, 1)));
  }

  // The running statistics are variables that this node assigns, and so may change in place.
  const float keep = op.norm.keep;
  const at::Tensor count = call[3];
  const auto moved = [&](const at::Tensor& running, const at::Tensor& fresh) {
    return count.defined() ? running.mul_(keep).add_(fresh) : running.lerp_(fresh, 1 - keep);
  };
  return {mean, (variance + op.norm.epsilon).rsqrt_(), moved(call[1], mean), moved(call[2], unbiased),
          count.defined() ? count.mul_(keep).add_(1) : count};
}

Tensors stored_statistics(Call& call, const StoredStatistics& op) {
  const at::Tensor count = call[2];
  if (!count.defined()) return {call[0], (call[1] + op.epsilon).rsqrt_()};
  const at::Tensor factor = at::where(count == 0, 0, count.reciprocal());
  return {call[0] * factor, (call[1] * factor + op.epsilon).rsqrt_()};
}

Tensors channelwise(Call& call, const Channelwise& op) {
  using enum Channelwise::Input;
  return call.kernels.channelwise(call[kX],
                                  {call.wide(kMean), call.wide(kInverse), call.wide(kScale), call.wide(kShift)},
                                  call[kAddend], op.rectifier, call.needed[Channelwise::kMask]);
}

Tensors channel_sums(Call& call, const ChannelSums& op) {
  using enum ChannelSums::Input;
  return call.kernels.channel_sums(arriving_of(call, op.slope), call[kX], {call[kMean], call[kInverse]},
                                   call.needed[ChannelSums::kDz]);
}

at::Tensor normalized_gradient(Call& call, const NormalizedGradient& op) {
  using enum ChannelSums::Input;
  const int64_t own_count = pixels_of(call.shape());
  Tensors sums{call[NormalizedGradient::kShiftSums], call[NormalizedGradient::kScaleSums]};
  double share = op.norm.training ? 1 / static_cast<double>(own_count) : 0;
  if (op.norm.training && op.norm.synchronized) {
    const Tensors all = means_over_ranks(call, sums[0] * share, sums[1] * share, own_count);
    sums = {all[0].to(at::kFloat), all[1].to(at::kFloat)};
    share = 1;
  }
  return call.kernels.normalized_gradient(arriving_of(call, op.slope), call[kX],
                                          {call[kMean], call[kInverse], call.wide(NormalizedGradient::kScale)}, sums,
                                          share);
}

}  // namespace

at::Tensor per_channel(const at::Tensor& vector, const at::Tensor& like) {
  std::vector<int64_t> sizes(std::max<int64_t>(like.dim() - 1, 1), 1);
  sizes[0] = vector.numel();
  return vector.reshape(sizes);
}

Tensors Kernels::moments(const at::Tensor& x) {
  const auto [variance, mean] = at::var_mean(as_rows(x).to(at::kFloat), 0, /*unbiased=*/false);
  return {mean, variance};
}

Tensors Kernels::channelwise(const at::Tensor& x, const Affine& affine, const at::Tensor& addend,
                             const std::optional<Rectifier>& rectifier, bool needs_mask) {
  at::Tensor z = normalized(x, affine);
  if (affine.scale.defined()) z = z * per_channel(affine.scale, x);
  if (affine.shift.defined()) z = z + per_channel(affine.shift, x);
  if (addend.defined()) z = z + addend;
  at::Tensor mask;
  if (rectifier) {
    if (needs_mask)
      mask = std::isinf(rectifier->high) ? z > rectifier->low : (z > rectifier->low) & (z < rectifier->high);
    z = rectifier->slope == 0 ? z.clamp(rectifier->low, rectifier->high) : at::where(z > 0, z, z * rectifier->slope);
  }
  return {z.to(x.scalar_type()), mask};
}

Tensors Kernels::channel_sums(const Arriving& arriving, const at::Tensor& x, const Affine& affine, bool /*needs_dz*/) {
  const at::Tensor dz = dz_of(arriving);
  const auto total = [](const at::Tensor& terms) { return as_rows(terms).sum(0, /*keepdim=*/false, at::kFloat); };
  return {total(dz), x.defined() ? total(dz * normalized(x, affine)) : at::Tensor(), dz};
}

at::Tensor Kernels::normalized_gradient(const Arriving& arriving, const at::Tensor& x, const Affine& affine,
                                        const Tensors& sums, double share) {
  at::Tensor bracket = dz_of(arriving);
  if (share != 0) {
    bracket =
        at::addcmul(bracket - per_channel(sums[0] * share, x), normalized(x, affine), per_channel(sums[1], x), -share);
  }
  const at::Tensor factor = affine.scale.defined() ? affine.scale * affine.inverse : affine.inverse;
  return (bracket * per_channel(factor, x)).to(x.scalar_type());
}

void add_channel_rules(Rules& rules) {
  rules.add(batch_statistics);
  rules.add(stored_statistics);
  rules.add(channelwise);
  rules.add(channel_sums);
  rules.add(normalized_gradient);
}

}  // namespace convoy::aten
