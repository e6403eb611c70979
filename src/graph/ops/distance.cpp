#include "graph/ops/distance.h"

#include "core/error.h"
#include "graph/backward.h"

namespace convoy {

Shapes DistanceLoss::infer(const InputShapes& in) const {
  in.expect_count(2, 2);
  if (in[0].rank() == 0 || in[1].rank() == 0 || in[0][0] != in[1][0] || in[0].elements() != in[1].elements()) {
    throw InputError("its inputs {} and {} must have the same batch and as many elements", in[0], in[1]);
  }
  return {Shape{}, Shape{}};
}

void DistanceLoss::differentiate(Backward& backward) const {
  for (const int side : {0, 1}) {
    const ValueIds inputs{backward.gradient(), backward.input(side), backward.input(1 - side)};
    backward.give(side, backward.add(DistanceLossGradient{*this}, inputs));
  }
}

}  // namespace convoy
