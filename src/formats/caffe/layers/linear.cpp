#include <array>

#include "formats/caffe/layers/layer_type.h"
#include "graph/ops/batch_norm.h"
#include "graph/ops/gather.h"
#include "graph/ops/inner_product.h"
#include "graph/ops/scale.h"

namespace convoy::caffe {
namespace {

ValueIds inner_product(const LayerBuilder& b) {
  const proto::InnerProductParameter& spec = b.spec.inner_product_param();
  const int64_t outputs = spec.num_output();
  if (outputs == 0) throw InputError("it needs a num_output of at least 1");
  const InnerProduct op{spec.axis(), spec.transpose()};
  const ValueId weight = b.parameter(0, op.weight_shape(b.shape(), outputs), spec.weight_filler());
  const ValueId bias = spec.bias_term() ? b.parameter(1, {outputs}, spec.bias_filler()) : ValueId{};
  return {b.add(op, {b.bottoms[0], weight, bias})};
}

Names inner_product_variables(const proto::LayerParameter& spec) {
  return weight_and_bias(spec.inner_product_param().bias_term());
}

ValueIds embed(const LayerBuilder& b) {
  const proto::EmbedParameter& spec = b.spec.embed_param();
  const int64_t outputs = spec.num_output();
  if (outputs == 0 || spec.input_dim() == 0) throw InputError("it needs a num_output and an input_dim of at least 1");
  const ValueId rows =
      b.add(Gather{0}, {b.parameter(0, {spec.input_dim(), outputs}, spec.weight_filler()), b.bottoms[0]});
  if (!spec.bias_term()) return {rows};
  return {b.add(Scale{b.shape().rank()}, {rows, {}, b.parameter(1, {outputs}, spec.bias_filler())})};
}

Names embed_variables(const proto::LayerParameter& spec) { return weight_and_bias(spec.embed_param().bias_term()); }

ValueIds batch_norm(const LayerBuilder& b) {
  const proto::BatchNormParameter& spec = b.spec.batch_norm_param();
  const BatchNorm op{.training = spec.has_use_global_stats() ? !spec.use_global_stats() : b.phase == Phase::train,
                     .epsilon = spec.eps(),
                     .keep = spec.moving_average_fraction()};
  const Shape channels{channels_of(b.shape())};
  const ValueIds inputs{b.bottoms[0], b.statistic(0, channels), b.statistic(1, channels), b.statistic(2, {1})};
  return {add_batch_norm(b.graph, op, inputs, b.layer.origin())};
}

Names batch_norm_variables(const proto::LayerParameter& /*spec*/) {
  return {"running_mean", "running_var", "running_count"};
}

void check_batch_norm(const Layer& layer, Findings& findings) {
  for (const proto::ParamSpec& param : layer.spec.param()) {
    if (param.has_lr_mult() && param.lr_mult() != 0) {
      findings.notice(layer.location, "lr_mult has no effect on a BatchNorm layer, whose statistics are not learned");
    }
  }
}

/// The second bottom if there is one, and else a parameter over `num_axes` axes of the first.
ValueId operand(const LayerBuilder& b, const auto& spec, const proto::FillerParameter& filler) {
  if (b.bottoms.size() > 1) return b.bottoms[1];
  const Shape x = b.shape();
  const int first = x.resolve_axis(spec.axis());
  if (spec.num_axes() < -1 || spec.num_axes() > x.rank() - first) {
    throw InputError("its input {} does not have {} axes from axis {} on", x, spec.num_axes(), first);
  }
  return b.parameter(0, x.slice(first, spec.num_axes() == -1 ? x.rank() : first + spec.num_axes()), filler);
}

ValueIds scale(const LayerBuilder& b) {
  const proto::ScaleParameter& spec = b.spec.scale_param();
  proto::FillerParameter ones;
  ones.set_value(1);
  const ValueId factor = operand(b, spec, spec.has_filler() ? spec.filler() : ones);
  const ValueId shift = spec.bias_term()
                            ? b.parameter(b.layer.variables.size() - 1, b.graph.shape(factor), spec.bias_filler())
                            : ValueId{};
  return {b.add(Scale{spec.axis()}, {b.bottoms[0], factor, shift})};
}

Names scale_variables(const proto::LayerParameter& spec) {
  Names names = weight_and_bias(spec.scale_param().bias_term());
  if (spec.bottom_size() > 1) names.erase(names.begin());
  return names;
}

ValueIds bias(const LayerBuilder& b) {
  const proto::BiasParameter& spec = b.spec.bias_param();
  return {b.add(Scale{spec.axis()}, {b.bottoms[0], {}, operand(b, spec, spec.filler())})};
}

Names bias_variables(const proto::LayerParameter& spec) { return spec.bottom_size() > 1 ? Names{} : Names{"bias"}; }

ValueIds parameter(const LayerBuilder& b) {
  const auto& dims = b.spec.parameter_param().shape().dim();
  return {b.copy(b.parameter(0, Shape(std::vector(dims.begin(), dims.end())), {}))};
}

Names parameter_variables(const proto::LayerParameter& /*spec*/) { return {"weight"}; }

constexpr auto kTypes = std::to_array<LayerType>({
    {"BatchNorm", "batch_norm_param", batch_norm, {1, 1}, {1, 1}, batch_norm_variables, check_batch_norm},
    {"Bias", "bias_param", bias, {1, 2}, {1, 1}, bias_variables},
    {"Embed", "embed_param", embed, {1, 1}, {1, 1}, embed_variables},
    {"InnerProduct", "inner_product_param", inner_product, {1, 1}, {1, 1}, inner_product_variables},
    {"Parameter", "parameter_param", parameter, kNone, {1, 1}, parameter_variables},
    {"Scale", "scale_param", scale, {1, 2}, {1, 1}, scale_variables},
});

}  // namespace

std::span<const LayerType> linear_layers() { return kTypes; }

}  // namespace convoy::caffe
