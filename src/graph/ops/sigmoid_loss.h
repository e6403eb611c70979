#pragma once

#include <optional>

#include "graph/ops/classification.h"

namespace convoy {

/// Cross-entropy of independent tags: loss = Σ -(w · t · log p + (1 - t) · log(1 - p)) / count, where p is the sigmoid
/// of a score, t its target in [0, 1], and w the weight of positives at its position along axis 1. Every element is a
/// label: `valid` is PyTorch's mean, and `batch` is Caffe's default. A count of zero counts as 1.
///
/// (scores, targets with the same batch and as many elements, weights [axis 1] or absent) → loss, count
struct SigmoidLoss {
  static constexpr std::string_view kName = "SigmoidLoss";
  using Normalization = SoftmaxLoss::Normalization;

  std::optional<int64_t> ignore_label;
  Normalization normalization = Normalization::valid;
  float smoothing = 0;  ///< How far each target moves towards ½. A run chooses it, so it is not stored.

  Shapes infer(const InputShapes& in) const;
  void differentiate(Backward& backward) const;
  void fields(auto&& visit) {
    visit("ignore_label", ignore_label);
    visit("normalization", normalization);
  }
};

/// (dloss, scores, targets, count, weights or absent) → dscores
struct SigmoidLossGradient {
  static constexpr std::string_view kName = "SigmoidLossGradient";
  SigmoidLoss forward;

  Shapes infer(const InputShapes& in) const { return {in[1]}; }
};

}  // namespace convoy
