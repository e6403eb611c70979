#include "formats/onnx/import/fusion.h"

#include <cmath>
#include <numbers>

#include "graph/ops/activation.h"
#include "graph/ops/binary.h"
#include "graph/ops/convolution.h"
#include "graph/ops/inner_product.h"
#include "graph/ops/normalization.h"
#include "graph/ops/reduce.h"
#include "graph/ops/reshape.h"

namespace convoy::onnx {
namespace {

/// scale · x + shift
struct Affine {
  ValueId x;
  float scale = 1;
  float shift = 0;
};

Affine as_affine(const Importer& in, ValueId value) {
  const auto* op = in.made_by<Unary>(value);
  if (op == nullptr || op->kind != Unary::Kind::identity) return {value};
  return {in.source_of(value), op->scale, op->shift};
}

/// But for the rounding of a constant to fp32.
bool is_near(float a, float b) { return std::abs(a - b) <= 1e-6F * std::abs(b); }

/// Whether the value is f(scale · x + shift).
bool is_function(const Importer& in, ValueId value, Unary::Kind kind, const Affine& of) {
  const auto* op = in.made_by<Unary>(value);
  return op != nullptr && op->kind == kind && in.source_of(value) == of.x && is_near(op->scale, of.scale) &&
         is_near(op->shift, of.shift);
}

/// The multiple of one function of x that x · gate is.
std::optional<std::pair<Unary::Kind, float>> gated(const Importer& in, ValueId x, const Affine& gate) {
  using enum Unary::Kind;
  if (is_function(in, gate.x, erf, {x, 1 / std::numbers::sqrt2_v<float>}) && gate.scale == gate.shift) {
    return std::pair(gelu, 2 * gate.scale);
  }
  if (gate.shift != 0) return std::nullopt;
  if (is_function(in, gate.x, hard_sigmoid, {x, 1.0F / 6, 0.5F})) return std::pair(hard_swish, gate.scale);
  const auto* activation = in.made_by<Activation>(gate.x);
  if (activation == nullptr) return std::nullopt;
  if (activation->kind == Activation::Kind::sigmoid && in.source_of(gate.x) == x) return std::pair(silu, gate.scale);
  const bool is_relu6 = activation->kind == Activation::Kind::clip && activation->low == 0 && activation->high == 6;
  if (is_relu6 && is_function(in, in.source_of(gate.x), identity, {x, 1, 3}))
    return std::pair(hard_swish, 6 * gate.scale);
  return std::nullopt;
}

/// If the value is the mean of its source's last axes, the first of those.
std::optional<int64_t> trailing_mean(Importer& in, ValueId value) {
  const auto* op = in.made_by<Reduce>(value);
  if (op == nullptr || op->kind != Reduce::Kind::mean || !op->keep_axes || op->axes.empty()) return std::nullopt;
  const int64_t first = op->axes.front();
  if (first + std::ssize(op->axes) != in.graph().shape(value).rank()) return std::nullopt;
  return first;
}

const Unary* power(const Importer& in, ValueId value, float exponent) {
  const auto* op = in.made_by<Unary>(value);
  return op != nullptr && op->kind == Unary::Kind::power && op->alpha == exponent && op->scale == 1 ? op : nullptr;
}

}  // namespace

ValueId add_unary(Importer& in, Unary op, ValueId x) {
  const Affine before = as_affine(in, x);
  op.shift += op.scale * before.shift;
  op.scale *= before.scale;
  if (op.kind == Unary::Kind::identity && op.shift == 0 && is_near(op.scale, 1)) return before.x;
  return in.add(op, {before.x});
}

ValueId fuse_gate(Importer& in, ValueId a, ValueId b) {
  for (const auto& [first, second] : {std::pair(a, b), std::pair(b, a)}) {
    const Affine factor = as_affine(in, first);
    const auto function = factor.shift == 0 ? gated(in, factor.x, as_affine(in, second)) : std::nullopt;
    if (function)
      return add_unary(in, {.scale = factor.scale * function->second}, in.add(Unary{function->first}, {factor.x}));
  }
  return {};
}

ValueId fuse_layer_norm(Importer& in, ValueId a, ValueId b) {
  const auto* difference = in.made_by<Binary>(a);
  const Unary* root = power(in, b, 0.5F);
  if (difference == nullptr || difference->kind != Binary::Kind::subtract || root == nullptr) return {};
  const ValueId x = in.source_of(a);
  const ValueId mean = in.source_of(a, 1);
  const ValueId variance = in.source_of(b);
  const std::optional<int64_t> axis = trailing_mean(in, mean);
  if (!axis || in.source_of(mean) != x || trailing_mean(in, variance) != axis) return {};
  const Unary* square = power(in, in.source_of(variance), 2);
  if (square == nullptr || square->shift != 0 || in.source_of(in.source_of(variance)) != a || root->shift < 0)
    return {};
  return in.add(LayerNorm{*axis, root->shift}, {x});
}

ValueId fuse_group_norm(Importer& in, ValueId y, const Shape& shape) {
  const auto* norm = in.made_by<GroupNorm>(y);
  if (norm == nullptr || in.source_of(y, 1) || in.source_of(y, 2)) return {};
  const ValueId groups = in.source_of(y);
  if (in.made_by<Reshape>(groups) == nullptr || in.graph().shape(in.source_of(groups)) != shape) return {};
  if (shape.rank() < 2 || shape[0] != in.graph().shape(groups)[0] || shape[1] % norm->groups != 0) return {};
  return in.add(GroupNorm{*norm}, {in.source_of(groups)});
}

ValueId fuse_parameter(Importer& in, ValueId y, const Operand& parameter, bool is_factor) {
  const Shape shape = in.graph().shape(y);
  const auto* layer_norm = in.made_by<LayerNorm>(y);
  const bool is_norm = layer_norm != nullptr || in.made_by<GroupNorm>(y) != nullptr;
  const bool is_dense = in.made_by<InnerProduct>(y) != nullptr;
  if (!is_norm && (is_factor || (!is_dense && in.made_by<Convolution>(y) == nullptr))) return {};

  // The axes along which the layer's parameters vary.
  const int first = layer_norm != nullptr ? shape.resolve_axis(layer_norm->axis) : is_dense ? shape.rank() - 1 : 1;
  const Shape own = shape.slice(first, layer_norm != nullptr ? shape.rank() : first + 1);
  const Shape spread = own + Shape(Integers(shape.rank() - first - own.rank(), 1));
  if (parameter.shape.rank() > shape.rank()) return {};
  if (with_rank(parameter.shape, shape.rank()) != with_rank(spread, shape.rank())) return {};

  // All four take (x, factor, shift).
  Node node = *in.graph().producer(y);
  node.inputs.resize(3);
  if (node.inputs[2] || (is_factor && node.inputs[1]) || node.outputs[0] != y) return {};
  const Part part = is_factor ? Part{"weight", {.value = 1}} : Part{"bias"};
  node.inputs[is_factor ? 1 : 2] = in.weights(parameter, own, part);
  return in.graph().add(node.op, node.inputs, node.origin);
}

}  // namespace convoy::onnx
