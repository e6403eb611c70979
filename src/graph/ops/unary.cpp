#include "graph/ops/unary.h"

#include "graph/backward.h"

namespace convoy {

Shapes Unary::infer(const InputShapes& in) const {
  in.expect_count(1, 1);
  return {in[0]};
}

void Unary::differentiate(Backward& backward) const {
  if (kind == Kind::step) return;
  const ValueId dy = backward.gradient();
  backward.give(0, kind == Kind::identity ? backward.add(Unary{.scale = scale}, {dy})
                                          : backward.add(UnaryGradient{*this}, {dy, backward.input(0)}));
}

}  // namespace convoy
