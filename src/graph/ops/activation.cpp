#include "graph/ops/activation.h"

#include "core/error.h"
#include "graph/backward.h"

namespace convoy {

Shapes Activation::infer(const InputShapes& in) const {
  in.expect_count(1, 1);
  if (kind == Kind::clip && low > high) throw InputError("its minimum {} is above its maximum {}", low, high);
  return {in[0]};
}

void Activation::differentiate(Backward& backward) const {
  const ValueId witness = is_monotonic() ? backward.output() : backward.input(0);
  backward.give(0, backward.add(ActivationGradient{*this}, {backward.gradient(), witness}));
}

}  // namespace convoy
