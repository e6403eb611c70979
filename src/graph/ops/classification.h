#pragma once

#include <array>
#include <optional>

#include "graph/op.h"

// Ops that score predictions of a class. They take scores with the classes along `axis`, and labels: one class index
// for each position of the other axes. They give a scalar, total / count, and that count. Zero counts as 1.

namespace convoy {

/// The total is Σ -log softmax(scores)[label]; as in Caffe, no term is above -log(FLT_MIN). As in PyTorch, a
/// class's weight multiplies its terms, and is also what each of its labels adds to a count of the `valid` ones.
/// With a smoothing of s, a label's term is 1 - s times its own, plus s times the mean of those of all classes.
///
/// (scores, labels, weights [classes] or absent) → loss, count
struct SoftmaxLoss {
  static constexpr std::string_view kName = "SoftmaxLoss";
  /// What the count counts.
  enum class Normalization : uint8_t {
    valid,  ///< The labels that are not ignored.
    full,   ///< All labels.
    batch,  ///< The positions of the axes before `axis`.
    none,   ///< Nothing: it is 1.
  };

  int64_t axis = 1;
  std::optional<int64_t> ignore_label;
  Normalization normalization = Normalization::valid;
  float smoothing = 0;  ///< A run chooses it, so it is not stored.

  Shapes infer(const InputShapes& in) const;
  void differentiate(Backward& backward) const;
  void fields(auto&& visit) {
    visit("axis", axis);
    visit("ignore_label", ignore_label);
    visit("normalization", normalization);
  }
};

constexpr auto names_of(SoftmaxLoss::Normalization /*tag*/) {
  return std::to_array<std::string_view>({"valid", "full", "batch", "none"});
}

/// (dloss, scores, labels, count, weights or absent) → dscores
struct SoftmaxLossGradient {
  static constexpr std::string_view kName = "SoftmaxLossGradient";
  SoftmaxLoss forward;

  Shapes infer(const InputShapes& in) const { return {in[1]}; }
};

/// The share of the labels, ignored ones apart, for which fewer than `top_k` other classes score as high or higher.
///
/// (scores, labels) → accuracy, count
struct Accuracy {
  static constexpr std::string_view kName = "Accuracy";
  int64_t axis = 1;
  std::optional<int64_t> ignore_label;
  int64_t top_k = 1;

  Shapes infer(const InputShapes& in) const;
  void fields(auto&& visit) {
    visit("axis", axis);
    visit("ignore_label", ignore_label);
    visit("top_k", top_k);
  }
};

/// 1 at each label's class, and 0 elsewhere, also where the label is ignored. Only the shape of the scores matters.
/// Other losses are composed of this.
///
/// (scores, labels) → y like the scores
struct OneHot {
  static constexpr std::string_view kName = "OneHot";
  int64_t axis = 1;
  std::optional<int64_t> ignore_label;

  Shapes infer(const InputShapes& in) const;
  void fields(auto&& visit) {
    visit("axis", axis);
    visit("ignore_label", ignore_label);
  }
};

}  // namespace convoy
