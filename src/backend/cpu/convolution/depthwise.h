#pragma once

#include "backend/cpu/convolution/correlation.h"

namespace convoy::cpu {

/// For convolutions with one input and one output channel in each group: vectors run across the groups.
class DepthwiseConvolution final : public CorrelationAlgorithm {
 public:
  std::string_view name() const override { return "depthwise"; }
  std::optional<double> cost(const ConvolutionShape& shape, Pass pass) const override;
  void add_weight_gradient(Lowering& lowering, const ConvolutionShape& shape) const override;

 private:
  void add_correlation(Lowering& lowering, const Correlation& correlation, const Destination& to) const override;
};

}  // namespace convoy::cpu
