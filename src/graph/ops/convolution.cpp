#include "graph/ops/convolution.h"

#include "core/error.h"
#include "graph/backward.h"

namespace convoy {
namespace {

double products(const Shape& y, const Shape& w) {
  return 2.0 * static_cast<double>(y.elements()) * static_cast<double>(w.elements(1));
}

}  // namespace

Shape Convolution::weight_shape(const Shape& x, int64_t outputs) const {
  slide(window, x);
  if (groups < 1 || x[1] % groups != 0)
    throw InputError("group {} does not divide its {} input channels", groups, x[1]);
  if (outputs % groups != 0) throw InputError("group {} does not divide its {} output channels", groups, outputs);
  std::vector<int64_t> dims{outputs, x[1] / groups};
  for (const WindowAxis& axis : window) dims.push_back(axis.size);
  return Shape(std::move(dims));
}

Shapes Convolution::infer(const InputShapes& in) const {
  in.expect_count(2, 3);
  const int64_t outputs = in[1][in[1].resolve_axis(0)];
  in.expect(1, weight_shape(in[0], outputs), "its weights");
  in.expect(2, {outputs}, "its bias");
  return {Shape{in[0][0], outputs} + slide(window, in[0])};
}

void Convolution::differentiate(Backward& backward) const {
  const ValueId x = backward.input(0);
  const ValueId dy = backward.gradient();
  const ValueIds parameters = backward.add_node(ConvolutionWeightGradient{*this}, {dy, x});
  backward.give(1, parameters[0]);
  backward.give(2, parameters[1]);
  backward.give(0, backward.add(ConvolutionInputGradient{*this, backward.shape(x)}, {dy, backward.input(1)}));
}

double Convolution::flops(const InputShapes& in) const { return products(infer(in)[0], in[1]); }

double ConvolutionInputGradient::flops(const InputShapes& in) const { return products(in[0], in[1]); }

Shapes ConvolutionWeightGradient::infer(const InputShapes& in) const {
  return {forward.weight_shape(in[1], in[0][1]), {in[0][1]}};
}

double ConvolutionWeightGradient::flops(const InputShapes& in) const { return products(in[0], infer(in)[0]); }

}  // namespace convoy
