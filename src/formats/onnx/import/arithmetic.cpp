// Operators that work element by element.

#include <limits>

#include "formats/onnx/import/fusion.h"
#include "formats/onnx/import/rules.h"
#include "graph/ops/activation.h"
#include "graph/ops/binary.h"
#include "graph/ops/dropout.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/reshape.h"

namespace convoy::onnx {
namespace {

using Kind = Binary::Kind;

void give_unary(Importer& in, const Unary& op) { in.give(add_unary(in, op, in.value(0))); }
void give_activation(Importer& in, const Activation& op) { in.give(in.add(op, {in.value(0)})); }

template <Unary::Kind kKind>
void unary(Importer& in) {
  give_unary(in, {kKind});
}

/// The one number that b amounts to when it is combined with a.
std::optional<float> scalar_beside(const Importer& in, const Operand& a, const Operand& b) {
  return broadcast(a.shape, b.shape) == a.shape ? in.uniform(b) : std::nullopt;
}

ValueId add_dropout(Importer& in, ValueId x, float ratio) {
  return in.is_training() && ratio != 0 ? in.add(Dropout{ratio, in.operation().name}, {x}) : x;
}

/// x times a mask, which in testing is the mask's mean. It is drawn for each sample, and repeats along its other axes
/// of extent 1.
ValueId add_masked(Importer& in, const Operand& x, const Operand& mask) {
  if (!mask.noise || !mask.noise->kept || broadcast(x.shape, mask.shape) != x.shape) return in.value(mask);
  const float kept = *mask.noise->kept;
  const ValueId scaled = add_unary(in, {.scale = kept * mask.noise->factor}, in.value(x));
  Slice corner;
  for (int axis = 1; axis < x.shape.rank(); ++axis) {
    if (with_rank(mask.shape, x.shape.rank())[axis] != x.shape[axis]) corner.axes.push_back({axis, 0, 1});
  }
  if (corner.axes.empty() || !in.is_training()) return add_dropout(in, scaled, 1 - kept);
  const ValueId ones = in.add(Unary{.scale = 0, .shift = 1}, {in.add(corner, {in.add(StopGradient{}, {scaled})})});
  return in.add(Binary{Kind::multiply}, {scaled, add_dropout(in, ones, 1 - kept)});
}

/// x combined with a number, which comes first if `swapped`. None if that is no linear function of x.
std::optional<Unary> as_linear(Kind kind, float number, bool swapped) {
  if (kind == Kind::add) return Unary{.shift = number};
  if (kind == Kind::subtract) return swapped ? Unary{.scale = -1, .shift = number} : Unary{.shift = -number};
  if (kind == Kind::multiply) return Unary{.scale = number};
  if (kind == Kind::divide && !swapped) return Unary{.scale = 1 / number};
  return std::nullopt;
}

/// An initializer that meets the data before any layer has is taken for a part of the preprocessing.
ValueId operand_beside(Importer& in, const Operand& operand, const Operand& other, Kind kind) {
  const bool is_factor = kind == Kind::multiply || kind == Kind::divide;
  return in.value(operand, {.suffix = is_factor ? "weight" : "bias",
                            .filler = {.value = is_factor ? 1.0F : 0.0F},
                            .may_learn = !other.value || in.lineage(other.value).is_learned});
}

ValueId add_binary(Importer& in, Kind kind, const Operand& a, const Operand& b) {
  const ValueId x = operand_beside(in, a, b, kind);
  const ValueId y = operand_beside(in, b, a, kind);
  if (const ValueId fused = kind == Kind::multiply ? fuse_gate(in, x, y) : ValueId{}) return fused;
  if (const ValueId fused = kind == Kind::divide ? fuse_layer_norm(in, x, y) : ValueId{}) return fused;
  // A constant with a first extent of 1 only seems to have the other's shape, in a file with a batch of 1.
  const bool are_alike = a.shape == b.shape && in.lineage(x).has_data && in.lineage(y).has_data;
  return kind == Kind::add && are_alike ? in.add(Sum{}, {x, y}) : in.add(Binary{kind}, {x, y});
}

/// The cheaper forms of a combination in which the input at `index` is computed, and the other is not.
std::optional<Operand> with_known(Importer& in, Kind kind, int index) {
  Operand x = in.input(index);
  const Operand& other = in.input(1 - index);
  const std::optional<float> number = scalar_beside(in, x, other);
  const std::optional<Unary> linear = number ? as_linear(kind, *number, index == 1) : std::nullopt;
  if (linear && x.noise && x.noise->kept && linear->shift == 0) {
    x.noise->factor *= linear->scale;
    return x;
  }
  ValueId y;
  if (linear) {
    y = add_unary(in, *linear, in.value(x));
  } else if (kind == Kind::multiply && other.noise) {
    y = add_masked(in, x, other);
  } else if ((kind == Kind::multiply || kind == Kind::add) && x.value && !other.initializer.empty() &&
             !other.is_integer && in.is_only_reader(index)) {
    y = fuse_parameter(in, x.value, other, kind == Kind::multiply);
  }
  return y ? std::optional(Operand{.shape = x.shape, .value = y, .is_integer = x.is_integer}) : std::nullopt;
}

template <Kind kKind>
void binary(Importer& in) {
  if (kKind == Kind::divide && in.input(0).is_integer) throw InputError("division of integers is not supported");
  for (int index = 0; index < 2 && in.input_count() == 2; ++index) {
    if (const std::optional<Operand> result = with_known(in, kKind, index)) return in.give(*result);
  }
  Operand result = in.input(0);
  for (int i = 1; i < in.input_count(); ++i) {
    const ValueId next = add_binary(in, kKind, result, in.input(i));
    result = {.shape = in.graph().shape(next), .value = next, .is_integer = result.is_integer};
  }
  in.give(result);
}

/// Gives 1 where the input at `larger` is above the other, else 0.
void compare(Importer& in, int larger) {
  const Operand& a = in.input(larger);
  const Operand& b = in.input(1 - larger);
  if (const auto kept = b.noise && !b.noise->kept ? scalar_beside(in, b, a) : std::nullopt) {
    return in.give({.shape = b.shape, .noise = Noise{kept}});
  }
  const ValueId difference = in.add(Binary{Kind::subtract}, {in.value(a), in.value(b)});
  in.give(in.add(Unary{Unary::Kind::step}, {difference}), true);
}

void random_like(Importer& in) {
  if (in.operation().get("low", 0.0F) != 0 || in.operation().get("high", 1.0F) != 1) {
    throw InputError("random numbers are supported only as the mask of a dropout");
  }
  in.give({.shape = in.input(0).shape, .noise = Noise{}});
}

void bernoulli(Importer& in) {
  const std::optional<float> kept = in.uniform(in.input(0));
  if (!kept) throw InputError("its probability must be one constant");
  in.give({.shape = in.input(0).shape, .noise = Noise{kept}});
}

void power(Importer& in) {
  const std::optional<double> exponent = in.known(1).uniform();
  if (!exponent || broadcast(in.input(0).shape, in.input(1).shape) != in.input(0).shape) {
    throw InputError("its exponent must be one number");
  }
  give_unary(in, {.kind = Unary::Kind::power, .alpha = static_cast<float>(*exponent)});
}

void clip(Importer& in) {
  constexpr float kLargest = std::numeric_limits<float>::max();
  const float high = in.number(2, "max", kLargest);
  const float low = std::min(in.number(1, "min", -kLargest), high);
  give_activation(in, {.kind = Activation::Kind::clip, .low = low, .high = high});
}

void gelu(Importer& in) {
  const bool is_exact = in.operation().get<std::string>("approximate") != "tanh";
  give_unary(in, {is_exact ? Unary::Kind::gelu : Unary::Kind::gelu_tanh});
}

void hard_sigmoid(Importer& in) {
  give_unary(in, {Unary::Kind::hard_sigmoid, in.operation().get("alpha", 0.2F), in.operation().get("beta", 0.5F)});
}

void mish(Importer& in) {
  const ValueId x = in.value(0);
  const ValueId gate = in.add(Activation{Activation::Kind::tanh}, {in.add(Unary{Unary::Kind::softplus}, {x})});
  in.give(in.add(Product{}, {x, gate}));
}

void prelu(Importer& in) {
  in.give(in.add(Binary{Kind::prelu}, {in.value(0), in.weights(1, {"weight", {.value = 0.25F}})}));
}

}  // namespace

Rules arithmetic_rules() {
  using Function = Unary::Kind;
  return {
      {"Abs", unary<Function::abs>},
      {"Add", binary<Kind::add>},
      {"Bernoulli", bernoulli},
      {"Clip", clip},
      {"Div", binary<Kind::divide>},
      {"Dropout", [](Importer& in) { in.give(add_dropout(in, in.value(0), in.number(1, "ratio", 0.5F))); }},
      {"Elu",
       [](Importer& in) { give_unary(in, {.kind = Function::elu, .alpha = in.operation().get("alpha", 1.0F)}); }},
      {"Erf", unary<Function::erf>},
      {"Exp", unary<Function::exp>},
      {"Gelu", gelu},
      {"Greater", [](Importer& in) { compare(in, 0); }},
      {"HardSigmoid", hard_sigmoid},
      {"HardSwish", unary<Function::hard_swish>},
      {"LeakyRelu", [](Importer& in) { give_activation(in, {.slope = in.operation().get("alpha", 0.01F)}); }},
      {"Less", [](Importer& in) { compare(in, 1); }},
      {"Log", unary<Function::log>},
      {"Max", binary<Kind::maximum>},
      {"Min", binary<Kind::minimum>},
      {"Mish", mish},
      {"Mul", binary<Kind::multiply>},
      {"Neg", [](Importer& in) { give_unary(in, {.scale = -1}); }},
      {"PRelu", prelu},
      {"Pow", power},
      {"RandomUniformLike", random_like},
      {"Reciprocal", [](Importer& in) { give_unary(in, {.kind = Function::power, .alpha = -1}); }},
      {"Relu", [](Importer& in) { give_activation(in, {}); }},
      {"Sigmoid", [](Importer& in) { give_activation(in, {Activation::Kind::sigmoid}); }},
      {"Softplus", unary<Function::softplus>},
      {"Sqrt", [](Importer& in) { give_unary(in, {.kind = Function::power, .alpha = 0.5F}); }},
      {"Sub", binary<Kind::subtract>},
      {"Sum", binary<Kind::add>},
      {"Tanh", [](Importer& in) { give_activation(in, {Activation::Kind::tanh}); }},
  };
}

}  // namespace convoy::onnx
