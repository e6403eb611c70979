#pragma once

#include <array>

#include "graph/graph.h"

namespace convoy {

/// y = (x - mean) / √(variance + epsilon) · scale + shift, for each channel (axis 1; a vector is one channel).
///
/// In training, the mean and the biased variance are the batch's, and the running statistics move, with f = `keep`:
///
/// - with a count, as in Caffe: mean ← f · mean + the batch's, and count ← f · count + 1. The stored sums are divided
///   by the count when they are used, and are taken as zero while it is zero.
/// - without: mean ← f · mean + (1 - f) · the batch's.
///
/// The running variance follows the unbiased variance in the same way.
struct BatchNorm {
  static constexpr std::string_view kName = "BatchNorm";
  /// Each is [channels], but the count is [1]. The last three are optional.
  enum Input : uint8_t { kX, kMean, kVariance, kCount, kScale, kShift };
  /// Only y, unless `training`.
  enum Result : uint8_t { kY, kBatchMean, kBatchInverseDeviation, kNextMean, kNextVariance, kNextCount };

  bool training = true;
  float epsilon = 1e-5F;
  float keep = 0.9F;
  /// Whether the batch is that of all ranks, which meet here and in the gradient. A run's choice, so not stored.
  bool synchronized = false;

  Shapes infer(const InputShapes& in) const;
  void differentiate(Backward& backward) const;
  void fields(auto&& visit) {
    visit("training", training);
    visit("epsilon", epsilon);
    visit("keep", keep);
  }
};

/// Adds the node and, in training, assigns its running statistics. Returns y.
ValueId add_batch_norm(Graph& graph, const BatchNorm& op, const ValueIds& inputs, const Origin& origin);

/// (dy, x, mean, inverse deviation, scale or absent) → dx, dscale, dshift
struct BatchNormGradient {
  static constexpr std::string_view kName = "BatchNormGradient";
  bool training = true;  ///< Whether the mean and the deviation depend on x.
  /// Whether they depend on the other ranks' x too. dscale and dshift stay this rank's parts.
  bool synchronized = false;

  Shapes infer(const InputShapes& in) const { return {in[0], in[2], in[2]}; }
};

/// (running mean, running variance, count or absent) → the mean and the inverse deviation that they stand for
struct StoredStatistics {
  static constexpr std::string_view kName = "StoredStatistics";
  float epsilon = 0;

  Shapes infer(const InputShapes& in) const { return {in[0], in[0]}; }
};

}  // namespace convoy
