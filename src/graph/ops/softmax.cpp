#include "graph/ops/softmax.h"

#include "graph/backward.h"

namespace convoy {

Shapes Softmax::infer(const InputShapes& in) const {
  in.expect_count(1, 1);
  in[0].resolve_axis(axis);
  return {in[0]};
}

void Softmax::differentiate(Backward& backward) const {
  backward.give(0, backward.add(SoftmaxGradient{axis}, {backward.gradient(), backward.output()}));
}

}  // namespace convoy
