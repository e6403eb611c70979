#include "backend/cpu/convolution/algorithms.h"
#include "backend/cpu/convolution/sparse.h"
#include "backend/cpu/ops/rules.h"

namespace convoy::cpu {
namespace {

void convolution(Lowering& lowering, const Fused<Convolution>& op) {
  const auto shape = ConvolutionShape::of(op.core, lowering.input_shape(0), lowering.input_shape(1));
  const ConvolutionAlgorithm& algorithm = choose_algorithm(shape, Pass::forward, lowering.options());
  const Destination y = Destination::of(lowering, op.epilogue);
  algorithm.add_forward(lowering, shape, y);
  lowering.describe(std::string(algorithm.name()) + y.describe());
}

void input_gradient(Lowering& lowering, const Fused<ConvolutionInputGradient>& op) {
  const auto shape = ConvolutionShape::of(op.core.forward, op.core.input, lowering.input_shape(1));
  const ConvolutionAlgorithm& algorithm = choose_algorithm(shape, Pass::input_gradient, lowering.options());
  const Destination dx = Destination::of(lowering, op.epilogue);
  algorithm.add_input_gradient(lowering, shape, dx);
  lowering.describe(std::string(algorithm.name()) + dx.describe());
}

void pooled_input_gradient(Lowering& lowering, const Pooled<ConvolutionInputGradient>& op) {
  const auto shape = ConvolutionShape::of(op.core.forward, op.core.input, lowering.input_shape(1));
  add_sparse_input_gradient(lowering, shape, op.pooling_geometry(lowering.input_shape(0)));
  lowering.describe("sparse");
}

void add_bias_gradient(Lowering& lowering) {
  if (const Slot dbias = lowering.output_if_needed(1)) {
    add_channel_sums(lowering, lowering.input_shape(0), lowering.input_rows(0), {}, {}, dbias, {});
  }
}

void pooled_weight_gradient(Lowering& lowering, const Pooled<ConvolutionWeightGradient>& op) {
  add_bias_gradient(lowering);
  if (!lowering.needs_output(0)) return;
  const auto shape = ConvolutionShape::of(op.core.forward, lowering.input_shape(1), lowering.output_shape());
  add_sparse_weight_gradient(lowering, shape, op.pooling_geometry(lowering.input_shape(0)));
  lowering.describe("sparse");
}

void weight_gradient(Lowering& lowering, const ConvolutionWeightGradient& op) {
  add_bias_gradient(lowering);
  if (!lowering.needs_output(0)) return;
  const auto shape = ConvolutionShape::of(op.forward, lowering.input_shape(1), lowering.output_shape());
  const ConvolutionAlgorithm& algorithm = choose_algorithm(shape, Pass::weight_gradient, lowering.options());
  algorithm.add_weight_gradient(lowering, shape);
  lowering.describe(std::string(algorithm.name()));
}

}  // namespace

void add_convolution_rules(Rules& rules) {
  rules.add(convolution);
  rules.add(input_gradient);
  rules.add(pooled_input_gradient);
  rules.add(weight_gradient);
  rules.add(pooled_weight_gradient);
}

}  // namespace convoy::cpu
