#include "graph/ops/elementwise.h"

#include <array>
#include <cmath>

#include "formats/caffe/layers/layer_type.h"
#include "graph/ops/activation.h"
#include "graph/ops/binary.h"
#include "graph/ops/dropout.h"
#include "graph/ops/reshape.h"
#include "graph/ops/scale.h"
#include "graph/ops/unary.h"

namespace convoy::caffe {
namespace {

ValueIds relu(const LayerBuilder& b) {
  return {b.add(Activation{.kind = Activation::Kind::relu, .slope = b.spec.relu_param().negative_slope()}, b.bottoms)};
}

ValueIds tanh(const LayerBuilder& b) { return {b.add(Activation{Activation::Kind::tanh}, b.bottoms)}; }

ValueIds sigmoid(const LayerBuilder& b) { return {b.add(Activation{Activation::Kind::sigmoid}, b.bottoms)}; }

ValueIds clip(const LayerBuilder& b) {
  const proto::ClipParameter& spec = b.spec.clip_param();
  if (!spec.has_min() || !spec.has_max()) throw InputError("it needs both min and max");
  return {b.add(Activation{.kind = Activation::Kind::clip, .low = spec.min(), .high = spec.max()}, b.bottoms)};
}

ValueIds power(const LayerBuilder& b) {
  const proto::PowerParameter& spec = b.spec.power_param();
  if (spec.power() == 0 || spec.scale() == 0) {
    if (!std::isfinite(std::pow(spec.shift(), spec.power()))) throw InputError("its result is never finite");
    return {b.add(Unary{.scale = 0, .shift = std::pow(spec.shift(), spec.power())}, b.bottoms)};
  }
  if (spec.power() != 1) return {b.add(Unary{Unary::Kind::power, spec.scale(), spec.shift(), spec.power()}, b.bottoms)};
  if (spec.shift() == 0) return {b.add(Sum{{spec.scale()}}, b.bottoms)};
  return {b.add(Scale{}, {b.bottoms[0], b.add(Fill{{}, spec.scale()}, {}), b.add(Fill{{}, spec.shift()}, {})})};
}

/// Of the base of an Exp or a Log layer, where -1 stands for e.
float natural_log(float base) {
  if (base != -1 && (base <= 0 || base == 1))
    throw InputError("its base {} should be positive and not 1, or else -1 for e", base);
  return base == -1 ? 1 : std::log(base);
}

ValueId times(const LayerBuilder& b, ValueId x, float factor) {
  return factor == 1 ? x : b.add(Unary{.scale = factor}, {x});
}

ValueIds exp(const LayerBuilder& b) {
  const proto::ExpParameter& spec = b.spec.exp_param();
  const float factor = natural_log(spec.base());
  return {b.add(Unary{Unary::Kind::exp, factor * spec.scale(), factor * spec.shift()}, b.bottoms)};
}

ValueIds log(const LayerBuilder& b) {
  const proto::LogParameter& spec = b.spec.log_param();
  return {
      times(b, b.add(Unary{Unary::Kind::log, spec.scale(), spec.shift()}, b.bottoms), 1 / natural_log(spec.base()))};
}

ValueIds absolute_value(const LayerBuilder& b) { return {b.add(Unary{Unary::Kind::abs}, b.bottoms)}; }

ValueIds softplus(const LayerBuilder& b) { return {b.add(Unary{Unary::Kind::softplus}, b.bottoms)}; }

ValueIds elu(const LayerBuilder& b) {
  return {b.add(Unary{.kind = Unary::Kind::elu, .alpha = b.spec.elu_param().alpha()}, b.bottoms)};
}

ValueIds threshold(const LayerBuilder& b) {
  return {b.add(Unary{.kind = Unary::Kind::step, .shift = -b.spec.threshold_param().threshold()}, b.bottoms)};
}

/// x · sigmoid(beta · x)
ValueIds swish(const LayerBuilder& b) {
  const float beta = b.spec.swish_param().beta();
  if (beta == 0) return {times(b, b.bottoms[0], 0.5F)};
  return {times(b, b.add(Unary{Unary::Kind::silu, beta}, b.bottoms), 1 / beta)};
}

ValueIds prelu(const LayerBuilder& b) {
  const proto::PReLUParameter& spec = b.spec.prelu_param();
  const Shape x = b.shape();
  const int64_t channels = x[x.resolve_axis(1)];
  proto::FillerParameter quarter;
  quarter.set_value(0.25F);
  const ValueId slopes =
      b.parameter(0, spec.channel_shared() ? Shape{} : Shape{channels}, spec.has_filler() ? spec.filler() : quarter);
  Reshape along_channels{std::vector<int64_t>(x.rank() - 1, 1)};
  along_channels.dims[0] = -1;
  return {b.add(Binary{Binary::Kind::prelu}, {b.bottoms[0], b.add(along_channels, {slopes})})};
}

Names prelu_variables(const proto::LayerParameter& /*spec*/) { return {"weight"}; }

ValueIds dropout(const LayerBuilder& b) {
  // Layers may share a name, but not their masks.
  const Dropout op{b.spec.dropout_param().dropout_ratio(), fmt::format("{}/{}", b.spec.name(), b.graph.nodes().size())};
  if (b.phase == Phase::train) return {b.add(op, b.bottoms)};
  return {b.spec.top(0) == b.spec.bottom(0) ? b.bottoms[0] : b.copy(b.bottoms[0])};
}

/// Of equal maxima, Caffe gives the gradient to the second bottom before the first, and otherwise to the earlier.
ValueId maximum(const LayerBuilder& b) {
  ValueId largest = b.add(Maximum{}, {b.bottoms[0], b.bottoms[1]});
  for (size_t i = 2; i < b.bottoms.size(); ++i) largest = b.add(Maximum{}, {b.bottoms[i], largest});
  return largest;
}

ValueIds eltwise(const LayerBuilder& b) {
  const proto::EltwiseParameter& spec = b.spec.eltwise_param();
  if (spec.operation() == proto::EltwiseParameter::PROD) return {b.add(Product{}, b.bottoms)};
  if (spec.operation() == proto::EltwiseParameter::MAX) return {maximum(b)};
  return {b.add(Sum{{spec.coeff().begin(), spec.coeff().end()}}, b.bottoms)};
}

void check_eltwise(const Layer& layer, Findings& findings) {
  const proto::EltwiseParameter& spec = layer.spec.eltwise_param();
  if (spec.coeff().empty()) return;
  if (spec.operation() == proto::EltwiseParameter::PROD) throw InputError("a product takes no coeff");
  if (spec.operation() == proto::EltwiseParameter::MAX) findings.notice(layer.location, "coeff has no effect on MAX");
}

constexpr auto kTypes = std::to_array<LayerType>({
    {"AbsVal", "", absolute_value},
    {"BNLL", "", softplus},
    {"Clip", "clip_param", clip},
    {"Dropout", "dropout_param", dropout},
    {.name = "Eltwise", .blocks = "eltwise_param", .build = eltwise, .bottoms{2, Count::kMany}, .check = check_eltwise},
    {"ELU", "elu_param", elu},
    {"Exp", "exp_param", exp},
    {"Log", "log_param", log},
    {"Power", "power_param", power},
    {.name = "PReLU", .blocks = "prelu_param", .build = prelu, .variables = prelu_variables},
    {"ReLU", "relu_param", relu},
    {"Sigmoid", "sigmoid_param", sigmoid},
    {"Swish", "swish_param", swish},
    {"TanH", "tanh_param", tanh},
    {"Threshold", "threshold_param", threshold},
});

}  // namespace

std::span<const LayerType> elementwise_layers() { return kTypes; }

}  // namespace convoy::caffe
