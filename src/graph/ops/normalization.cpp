#include "graph/ops/normalization.h"

#include "core/error.h"
#include "graph/backward.h"

namespace convoy {
namespace {

Shapes normalized(const InputShapes& in, const Shape& parameter, int64_t sets, float epsilon) {
  in.expect_count(1, 3);
  in.expect(1, parameter, "its scale");
  in.expect(2, parameter, "its shift");
  if (!(epsilon >= 0)) throw InputError("its epsilon {} must not be negative", epsilon);
  return {in[0], {sets, 2}};
}

void add_gradient(Backward& backward, const Op& gradient) {
  const ValueIds results =
      backward.add_node(gradient, {backward.gradient(), backward.input(0), backward.output(1), backward.input(1)});
  for (int i = 0; i < std::ssize(results); ++i) backward.give(i, results[i]);
}

}  // namespace

Shapes LayerNorm::infer(const InputShapes& in) const {
  const int first = in[0].resolve_axis(axis);
  return normalized(in, in[0].slice(first), in[0].elements(0, first), epsilon);
}

void LayerNorm::differentiate(Backward& backward) const { add_gradient(backward, LayerNormGradient{*this}); }

Shapes LayerNormGradient::infer(const InputShapes& in) const {
  const Shape parameter = in[0].slice(in[0].resolve_axis(forward.axis));
  return {in[0], parameter, parameter};
}

Shapes GroupNorm::infer(const InputShapes& in) const {
  const int64_t channels = in[0][in[0].resolve_axis(1)];
  if (groups < 1 || channels % groups != 0)
    throw InputError("{} groups do not divide its {} channels", groups, channels);
  return normalized(in, {channels}, in[0][0] * groups, epsilon);
}

void GroupNorm::differentiate(Backward& backward) const { add_gradient(backward, GroupNormGradient{*this}); }

}  // namespace convoy
