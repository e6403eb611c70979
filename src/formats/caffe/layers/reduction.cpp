#include <array>
#include <numeric>

#include "formats/caffe/layers/layer_type.h"
#include "graph/ops/binary.h"
#include "graph/ops/concat.h"
#include "graph/ops/reduce.h"
#include "graph/ops/reshape.h"
#include "graph/ops/unary.h"

namespace convoy::caffe {
namespace {

std::vector<int64_t> axes_from(int first, const Shape& shape) {
  std::vector<int64_t> axes(shape.rank() - shape.resolve_axis(first));
  std::iota(axes.begin(), axes.end(), shape.resolve_axis(first));
  return axes;
}

ValueIds reduction(const LayerBuilder& b) {
  using Spec = proto::ReductionParameter;
  const Spec& spec = b.spec.reduction_param();
  ValueId x = b.bottoms[0];
  if (spec.operation() == Spec::ASUM) x = b.add(Unary{Unary::Kind::abs}, {x});
  if (spec.operation() == Spec::SUMSQ) x = b.add(Unary{.kind = Unary::Kind::power, .alpha = 2}, {x});
  const Reduce::Kind kind = spec.operation() == Spec::MEAN ? Reduce::Kind::mean : Reduce::Kind::sum;
  const ValueId y = b.add(Reduce{kind, axes_from(spec.axis(), b.shape())}, {x});
  return {spec.coeff() == 1 ? y : b.add(Unary{.scale = spec.coeff()}, {y})};
}

/// y = (x - mean) / (deviation + eps)
ValueIds mean_variance_normalization(const LayerBuilder& b) {
  constexpr float kLeastVariance = 1e-30F;  // The root has no derivative at zero.
  const proto::MVNParameter& spec = b.spec.mvn_param();
  const int first = spec.across_channels() ? 1 : 2;
  if (b.shape().rank() <= first) throw InputError("its input {} has no axis {} to normalize along", b.shape(), first);
  const Reduce mean{Reduce::Kind::mean, axes_from(first, b.shape()), true};
  const ValueId centred = b.add(Binary{Binary::Kind::subtract}, {b.bottoms[0], b.add(mean, b.bottoms)});
  if (!spec.normalize_variance()) return {centred};
  const ValueId variance = b.add(mean, {b.add(Unary{.kind = Unary::Kind::power, .alpha = 2}, {centred})});
  const ValueId deviation =
      b.add(Unary{.kind = Unary::Kind::power, .shift = kLeastVariance, .alpha = 0.5F}, {variance});
  return {b.add(Binary{Binary::Kind::divide}, {centred, b.add(Unary{.shift = spec.eps()}, {deviation})})};
}

/// Without an axis it searches whole samples, and gives [N, 1 or 2, top_k, 1...]: the indices, then the values.
ValueIds arg_max(const LayerBuilder& b) {
  const proto::ArgMaxParameter& spec = b.spec.argmax_param();
  if (spec.has_axis())
    return {b.add_node(ArgMax{spec.axis(), spec.top_k(), true}, b.bottoms)[spec.out_max_val() ? 1 : 0]};
  Reshape rows{std::vector<int64_t>(std::max(b.shape().rank(), 3), 1)};
  rows.dims[0] = 0;
  rows.dims[2] = -1;
  const ValueIds best = b.add_node(ArgMax{2, spec.top_k(), true}, {b.add(rows, b.bottoms)});
  return {spec.out_max_val() ? b.add(Concat{1}, best) : best[0]};
}

constexpr auto kTypes = std::to_array<LayerType>({
    {"ArgMax", "argmax_param", arg_max},
    {"MVN", "mvn_param", mean_variance_normalization},
    {"Reduction", "reduction_param", reduction},
});

}  // namespace

std::span<const LayerType> reduction_layers() { return kTypes; }

}  // namespace convoy::caffe
