#include "graph/ops/gather.h"

#include "graph/backward.h"

namespace convoy {

Shapes Gather::infer(const InputShapes& in) const {
  in.expect_count(2, 2);
  const int along = in[0].resolve_axis(axis);
  return {in[0].slice(0, along) + in[1] + in[0].slice(along + 1)};
}

void Gather::differentiate(Backward& backward) const {
  const GatherGradient gradient{*this, backward.shape(backward.input(0))};
  backward.give(0, backward.add(gradient, {backward.gradient(), backward.input(1)}));
}

}  // namespace convoy
