#include "graph/ops/deconvolution.h"

#include <algorithm>

#include "core/error.h"
#include "graph/backward.h"
#include "graph/ops/scale.h"

namespace convoy {
namespace {

Shape output_shape(const Deconvolution& op, const Shape& x, int64_t outputs) {
  check_window(op.window, x);
  if (!op.output_padding.empty() && op.output_padding.size() != op.window.size()) {
    throw InputError("it has {} output paddings for {} spatial axes", op.output_padding.size(), op.window.size());
  }
  std::vector<int64_t> dims{x[0], outputs};
  for (int i = 0; i < std::ssize(op.window); ++i) {
    const WindowAxis& axis = op.window[i];
    const int64_t extra = op.output_padding.empty() ? 0 : op.output_padding[i];
    if (extra < 0 || extra >= axis.stride) {
      throw InputError("output padding {} must be from 0 to less than the stride, {}", extra, axis.stride);
    }
    dims.push_back((x[i + 2] - 1) * axis.stride + axis.span() - axis.pad_begin - axis.pad_end + extra);
    if (dims.back() < 1) throw InputError("its padding leaves nothing of axis {}, for input {}", i + 2, x);
  }
  return Shape(std::move(dims));
}

}  // namespace

Shape Deconvolution::weight_shape(const Shape& x, int64_t outputs) const {
  const Shape y = output_shape(*this, x, outputs);
  if (groups < 1 || x[1] % groups != 0 || outputs % groups != 0) {
    throw InputError("group {} must divide its {} input and {} output channels", groups, x[1], outputs);
  }
  return adjoint().weight_shape(y, x[1]);
}

Shapes Deconvolution::infer(const InputShapes& in) const {
  in.expect_count(2, 3);
  const int64_t outputs = Shape{in[1][in[1].resolve_axis(1)], std::max<int64_t>(groups, 1)}.elements();
  in.expect(1, weight_shape(in[0], outputs), "its weights");
  in.expect(2, {outputs}, "its bias");
  return {output_shape(*this, in[0], outputs)};
}

void Deconvolution::differentiate(Backward& backward) const {
  const ValueId dy = backward.gradient();
  const ValueId x = backward.input(0);
  backward.give(2, backward.add_node(ScaleParameterGradient{1, {backward.shape(dy)[1]}}, {dy})[1]);
  backward.give(1, backward.add(ConvolutionWeightGradient{adjoint()}, {x, dy}));
  backward.give(0, backward.add(adjoint(), {dy, backward.input(1)}));
}

double Deconvolution::flops(const InputShapes& in) const { return ConvolutionInputGradient{}.flops(in); }

}  // namespace convoy
