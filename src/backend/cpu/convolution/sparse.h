#pragma once

#include "backend/cpu/convolution/algorithms.h"

// Behind a max pooling, only one output in each of its windows has a gradient: one in 4 for 2-D, one in 8 for 3-D. The
// convolution's gradients can be computed from just those, without ever spreading them out.

namespace convoy::cpu {

/// With a load for each, multiplications run at about half of the peak.
inline constexpr int64_t kSparseProductCost = 2;
inline constexpr int64_t kMaxSparsePoolingTaps = 27;

inline bool is_sparse_shape(const ConvolutionShape& shape, const Sliding& pooling) {
  return shape.groups == 1 && pooling.taps() <= kMaxSparsePoolingTaps && pooling.pad == Triple{};
}

/// Comparable with ConvolutionAlgorithm::cost. `pooling` slides over the convolution's outputs.
std::optional<double> sparse_weight_gradient_cost(const ConvolutionShape& shape, const Sliding& pooling);
std::optional<double> sparse_input_gradient_cost(const ConvolutionShape& shape, const Sliding& pooling, int threads);

/// For the node at hand, which is a Pooled one.
void add_sparse_weight_gradient(Lowering& lowering, const ConvolutionShape& shape, const Sliding& pooling);
void add_sparse_input_gradient(Lowering& lowering, const ConvolutionShape& shape, const Sliding& pooling);

}  // namespace convoy::cpu
