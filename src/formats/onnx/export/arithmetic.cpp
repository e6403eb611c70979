// Ops that work element by element.

#include <numbers>

#include "formats/onnx/export/exporter.h"
#include "graph/ops/activation.h"
#include "graph/ops/binary.h"
#include "graph/ops/constant.h"
#include "graph/ops/dropout.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/reshape.h"
#include "graph/ops/scale.h"
#include "graph/ops/unary.h"

namespace convoy::onnx {
namespace {

std::string activation(Exporter& out, const Activation& op) {
  const std::string x = out.input(0);
  switch (op.kind) {
    case Activation::Kind::relu:
      return op.slope == 0 ? out.add("Relu", {x}) : out.add("LeakyRelu", {x}, {{"alpha", op.slope}});
    case Activation::Kind::clip:
      return out.add("Clip", {x, out.number(op.low), out.number(op.high)});
    case Activation::Kind::tanh:
      return out.add("Tanh", {x});
    case Activation::Kind::sigmoid:
      break;
  }
  return out.add("Sigmoid", {x});
}

/// In the form in which PyTorch writes it before opset 20, which runtimes recognize.
std::string exact_gelu(Exporter& out, const std::string& u) {
  const std::string erf = out.add("Erf", {out.add("Div", {u, out.number(std::numbers::sqrt2_v<float>)})});
  return out.affine(out.add("Mul", {u, out.affine(erf, 1, 1)}), 0.5F);
}

std::string unary(Exporter& out, const Unary& op) {
  using enum Unary::Kind;
  if (op.kind == hard_sigmoid) return out.add("HardSigmoid", {out.input(0)}, {{"alpha", op.scale}, {"beta", op.shift}});
  std::string u = out.affine(out.input(0), op.scale, op.shift);
  switch (op.kind) {
    case abs:
      return out.add("Abs", {u});
    case exp:
      return out.add("Exp", {u});
    case log:
      return out.add("Log", {u});
    case power:
      return op.alpha == 0.5F ? out.add("Sqrt", {u}) : out.add("Pow", {u, out.number(op.alpha)});
    case erf:
      return out.add("Erf", {u});
    case step:
      return out.add("Cast", {out.add("Greater", {u, out.number(0)})}, {{"to", kFloatType}});
    case elu:
      return out.add("Elu", {u}, {{"alpha", op.alpha}});
    case softplus:
      return out.add("Softplus", {u});
    case gelu:
      return exact_gelu(out, u);
    case gelu_tanh:
      out.need_opset(20);
      return out.add("Gelu", {u}, {{"approximate", "tanh"}});
    case silu:
      return out.add("Mul", {u, out.add("Sigmoid", {u})});
    case hard_swish:
      return out.add("HardSwish", {u});
    case identity:
    case hard_sigmoid:
      break;
  }
  return u;
}

std::string binary(Exporter& out, const Binary& op) {
  constexpr auto kTypes = std::to_array({"Add", "Sub", "Mul", "Div", "Max", "Min", "PRelu"});
  static_assert(kTypes.size() == names_of(Binary::Kind{}).size());
  return out.add(kTypes.at(static_cast<size_t>(op.kind)), out.inputs());
}

std::string sum(Exporter& out, const Sum& op) {
  std::string total = out.affine(out.input(0), op.coefficient(0));
  for (int i = 1; i < out.input_count(); ++i)
    total = out.add("Add", {total, out.affine(out.input(i), op.coefficient(i))});
  return total;
}

std::string product(Exporter& out, const Product& /*op*/) {
  std::string total = out.input(0);
  for (int i = 1; i < out.input_count(); ++i) total = out.add("Mul", {total, out.input(i)});
  return total;
}

std::string maximum(Exporter& out, const Maximum& /*op*/) { return out.add("Max", out.inputs()); }

/// ONNX aligns shapes at their last axes.
std::string scale(Exporter& out, const Scale& op) {
  const Shape x = out.shape(0);
  std::string y = out.input(0);
  for (const int index : {1, 2}) {
    if (!out.has(index)) continue;
    const int rank = out.shape(index).rank();
    Integers dims(rank, 0);
    if (rank > 0) dims.resize(x.rank() - x.resolve_axis(op.axis), 1);
    const std::string parameter = std::ssize(dims) > rank ? out.reshape(out.input(index), dims) : out.input(index);
    y = out.add(index == 1 ? "Mul" : "Add", {y, parameter});
  }
  return y;
}

std::string constant(Exporter& out, const Constant& op) { return out.constant(real_array(op.shape, op.values)); }

std::string fill(Exporter& out, const Fill& op) {
  return out.add("ConstantOfShape", {out.list(op.shape.dims())}, {{"value", real_array({1}, {op.value})}});
}

template <OpType T>
std::string nothing(Exporter& out, const T& /*op*/) {
  return out.input(0);
}

}  // namespace

Lowerings arithmetic_lowerings() {
  return {
      lowering<Activation, activation>(),
      lowering<Binary, binary>(),
      lowering<Constant, constant>(),
      lowering<Dropout, nothing<Dropout>>(),
      lowering<Fill, fill>(),
      lowering<Maximum, maximum>(),
      lowering<Product, product>(),
      lowering<Scale, scale>(),
      lowering<StopGradient, nothing<StopGradient>>(),
      lowering<Sum, sum>(),
      lowering<Unary, unary>(),
  };
}

}  // namespace convoy::onnx
