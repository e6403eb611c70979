#pragma once

#include "graph/op.h"

namespace convoy {

/// Products of the matrices in the last two axes, either of which may be stored transposed. The axes before those
/// broadcast. A layer with one matrix of weights is an InnerProduct.
///
/// (a [..., M, K], b [..., K, N]) → y [..., M, N]
struct MatMul {
  static constexpr std::string_view kName = "MatMul";
  bool transpose_a = false;
  bool transpose_b = false;

  Shapes infer(const InputShapes& in) const;
  void differentiate(Backward& backward) const;
  double flops(const InputShapes& in) const;
  void fields(auto&& visit) {
    visit("transpose_a", transpose_a);
    visit("transpose_b", transpose_b);
  }
};

}  // namespace convoy
