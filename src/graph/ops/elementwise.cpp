#include "graph/ops/elementwise.h"

#include <limits>

#include "core/error.h"
#include "graph/backward.h"
#include "graph/ops/scale.h"

namespace convoy {
namespace {

constexpr int kAny = std::numeric_limits<int>::max();

Shapes common_shape(const InputShapes& in, int least, int most) {
  in.expect_count(least, most);
  for (int i = 1; i < in.size(); ++i) {
    if (in[i] != in[0]) throw InputError("its inputs must have one shape, but have {} and {}", in[0], in[i]);
  }
  return {in[0]};
}

}  // namespace

Shapes Sum::infer(const InputShapes& in) const {
  if (!coefficients.empty() && std::ssize(coefficients) != in.size()) {
    throw InputError("it has {} coefficients for {} inputs", coefficients.size(), in.size());
  }
  return common_shape(in, 1, kAny);
}

void Sum::differentiate(Backward& backward) const {
  const ValueId dy = backward.gradient();
  for (int i = 0; i < backward.input_count(); ++i) {
    backward.give(i, coefficient(i) == 1 ? dy : backward.add(Sum{{coefficient(i)}}, {dy}));
  }
}

Shapes Product::infer(const InputShapes& in) const { return common_shape(in, 2, kAny); }

void Product::differentiate(Backward& backward) const {
  for (int i = 0; i < backward.input_count(); ++i) {
    ValueIds factors{backward.gradient()};
    for (int other = 0; other < backward.input_count(); ++other) {
      if (other != i) factors.push_back(backward.input(other));
    }
    backward.give(i, backward.add(Product{}, factors));
  }
}

Shapes Maximum::infer(const InputShapes& in) const { return common_shape(in, 2, 2); }

void Maximum::differentiate(Backward& backward) const {
  const ValueIds gradients =
      backward.add_node(MaximumGradient{}, {backward.gradient(), backward.input(0), backward.input(1)});
  backward.give(0, gradients[0]);
  backward.give(1, gradients[1]);
}

void Total::differentiate(Backward& backward) const {
  const ValueId ones = backward.add(Fill{backward.shape(backward.input(0)), 1}, {});
  backward.give(0, backward.add(Scale{}, {ones, backward.gradient()}));
}

Shapes Fill::infer(const InputShapes& in) const {
  in.expect_count(0, 0);
  if (shape.elements() == 0) throw InputError("it would have the empty shape {}", shape);
  return {shape};
}

}  // namespace convoy
