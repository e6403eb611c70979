#include "graph/ops/scale.h"

#include "core/error.h"
#include "graph/backward.h"

namespace convoy {

Shapes Scale::infer(const InputShapes& in) const {
  in.expect_count(2, 3);
  const Shape& x = in[0];
  const Shape& parameter = in.has(1) ? in[1] : in[2];
  in.expect(2, parameter, "its bias");
  if (parameter.rank() > 0) {
    const int first = x.resolve_axis(axis);
    if (first + parameter.rank() > x.rank() || x.slice(first, first + parameter.rank()) != parameter) {
      throw InputError("shape {} does not match its input {} from axis {} on", parameter, x, first);
    }
  }
  return {x};
}

void Scale::differentiate(Backward& backward) const {
  const ValueId dy = backward.gradient();
  const ValueId factor = backward.input(1);
  const ScaleParameterGradient gradient{axis, backward.shape(factor ? factor : backward.input(2))};
  const ValueIds parameters = backward.add_node(gradient, {dy, backward.wants(1) ? backward.input(0) : ValueId{}});
  backward.give(1, parameters[0]);
  backward.give(2, parameters[1]);
  backward.give(0, factor ? backward.add(*this, {dy, factor}) : dy);
}

}  // namespace convoy
