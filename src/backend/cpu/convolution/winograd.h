#pragma once

#include "backend/cpu/convolution/correlation.h"

namespace convoy::cpu {

/// Winograd's algorithm (see kernels/winograd.h), for kernels up to 5 wide at stride 1. Tiles of the input are
/// transformed; at each of the 6, 36 or 216 points, a matrix product sums over the channels; and the products are
/// transformed back. For a kernel of 3 that saves a factor of 2 in multiplications for each axis.
class WinogradConvolution final : public CorrelationAlgorithm {
 public:
  std::string_view name() const override { return "winograd"; }
  std::optional<double> cost(const ConvolutionShape& shape, Pass pass) const override;
  bool can_pool(const ConvolutionShape& shape, const Pooling& pooling) const override;
  void add_weight_gradient(Lowering& lowering, const ConvolutionShape& shape) const override;

 private:
  void add_correlation(Lowering& lowering, const Correlation& correlation, const Destination& to) const override;
};

}  // namespace convoy::cpu
