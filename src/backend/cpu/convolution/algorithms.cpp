#include "backend/cpu/convolution/algorithms.h"

#include <algorithm>
#include <cmath>

#include "backend/cpu/convolution/depthwise.h"
#include "backend/cpu/convolution/direct.h"
#include "backend/cpu/convolution/winograd.h"

namespace convoy::cpu {

ConvolutionShape ConvolutionShape::of(const Convolution& op, const Shape& x, const Shape& weights) {
  const Shape y = op.infer(InputShapes({x, weights}))[0];
  return {Sliding::of(op.window, x, y), x.rank() - 2, x[1], y[1], op.groups};
}

const ConvolutionAlgorithm& choose_algorithm(const ConvolutionShape& shape, Pass pass, const CpuOptions& options) {
  static constexpr DirectConvolution kDirect;
  static constexpr DepthwiseConvolution kDepthwise;
  static constexpr WinogradConvolution kWinograd;
  using enum Convolutions;
  if (options.convolutions == onednn) return onednn_convolution();
  if (options.convolutions == winograd && kWinograd.cost(shape, pass)) return kWinograd;

  std::vector<const ConvolutionAlgorithm*> candidates{&kDirect, &kDepthwise};
  if (options.convolutions != direct) candidates.push_back(&kWinograd);
  const auto cost = [&](const ConvolutionAlgorithm* algorithm) {
    return algorithm->cost(shape, pass).value_or(INFINITY);
  };
  const ConvolutionAlgorithm* best = *std::ranges::min_element(candidates, {}, cost);
  return best->cost(shape, pass) ? *best : onednn_convolution();
}

}  // namespace convoy::cpu
