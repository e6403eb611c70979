#include "graph/ops/elementwise.h"

#include <array>

#include "formats/caffe/layers/layer_type.h"
#include "graph/ops/activation.h"
#include "graph/ops/dropout.h"
#include "graph/ops/scale.h"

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
  if (spec.shift() == 0) return {b.add(Sum{{spec.scale()}}, b.bottoms)};
  return {b.add(Scale{}, {b.bottoms[0], b.add(Fill{{}, spec.scale()}, {}), b.add(Fill{{}, spec.shift()}, {})})};
}

void check_power(const Layer& layer, Findings& /*findings*/) {
  const float exponent = layer.spec.power_param().power();
  if (exponent != 1) throw InputError("power {} is not supported, only power 1", exponent);
}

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
    {"Clip", "clip_param", clip},
    {"Dropout", "dropout_param", dropout},
    {.name = "Eltwise", .blocks = "eltwise_param", .build = eltwise, .bottoms{2, Count::kMany}, .check = check_eltwise},
    {.name = "Power", .blocks = "power_param", .build = power, .check = check_power},
    {"ReLU", "relu_param", relu},
    {"Sigmoid", "sigmoid_param", sigmoid},
    {"TanH", "tanh_param", tanh},
});

}  // namespace

std::span<const LayerType> elementwise_layers() { return kTypes; }

}  // namespace convoy::caffe
