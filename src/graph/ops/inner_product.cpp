#include "graph/ops/inner_product.h"

#include <fmt/format.h>

#include "graph/backward.h"

namespace convoy {
namespace {

int64_t outputs_of(const Shape& y) { return y[y.rank() - 1]; }

double products(const Shape& x, const Shape& y) {
  return 2.0 * static_cast<double>(x.elements()) * static_cast<double>(outputs_of(y));
}

}  // namespace

Shape InnerProduct::weight_shape(const Shape& x, int64_t outputs) const {
  const int64_t inputs = x.elements(x.resolve_axis(axis));
  return transposed ? Shape{inputs, outputs} : Shape{outputs, inputs};
}

Shapes InnerProduct::infer(const InputShapes& in) const {
  in.expect_count(2, 3);
  const int64_t outputs = in[1][in[1].resolve_axis(transposed ? 1 : 0)];
  in.expect(1, weight_shape(in[0], outputs), fmt::format("for input {}, its weights", in[0]));
  in.expect(2, {outputs}, "its bias");
  return {in[0].slice(0, in[0].resolve_axis(axis)) + Shape{outputs}};
}

void InnerProduct::differentiate(Backward& backward) const {
  const ValueId x = backward.input(0);
  const ValueId dy = backward.gradient();
  const ValueIds parameters = backward.add_node(InnerProductWeightGradient{*this}, {dy, x});
  backward.give(1, parameters[0]);
  backward.give(2, parameters[1]);
  backward.give(0, backward.add(InnerProductInputGradient{*this, backward.shape(x)}, {dy, backward.input(1)}));
}

double InnerProduct::flops(const InputShapes& in) const { return products(in[0], infer(in)[0]); }

double InnerProductInputGradient::flops(const InputShapes& in) const { return products(input, in[0]); }

Shapes InnerProductWeightGradient::infer(const InputShapes& in) const {
  return {forward.weight_shape(in[1], outputs_of(in[0])), {outputs_of(in[0])}};
}

double InnerProductWeightGradient::flops(const InputShapes& in) const { return products(in[1], in[0]); }

}  // namespace convoy
