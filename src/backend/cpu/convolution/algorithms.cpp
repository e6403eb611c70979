#include "backend/cpu/convolution/algorithms.h"

namespace convoy::cpu {

ConvolutionShape ConvolutionShape::of(const Convolution& op, const Shape& x, const Shape& weights) {
  const Shape y = op.infer(InputShapes({x, weights}))[0];
  return {Sliding::of(op.window, x, y), x.rank() - 2, x[1], y[1], op.groups};
}

const ConvolutionAlgorithm& choose_algorithm(const ConvolutionShape& /*shape*/, Pass /*pass*/,
                                             const CpuOptions& /*options*/) {
  return onednn_convolution();
}

}  // namespace convoy::cpu
