#pragma once

#include "backend/cpu/convolution/correlation.h"
#include "backend/cpu/kernels/gather.h"

namespace convoy::cpu {

/// The plain algorithm as matrix products: a block of windows at a time is gathered into cache and multiplied.
class DirectConvolution final : public CorrelationAlgorithm {
 public:
  std::string_view name() const override { return "direct"; }
  std::optional<double> cost(const ConvolutionShape& shape, Pass pass) const override;
  void add_weight_gradient(Lowering& lowering, const ConvolutionShape& shape) const override;

 private:
  void add_correlation(Lowering& lowering, const Correlation& correlation, const Destination& to) const override;
};

/// Cuts the columns of a correlation's windows into even chunks of at most `size`. That, and all chunks but the last,
/// are multiples of `unit`.
std::vector<kernels::Gather> plan_gathers(const Correlation& correlation, int64_t pitch, int64_t size,
                                          int64_t unit = kLineFloats);

}  // namespace convoy::cpu
