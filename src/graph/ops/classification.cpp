#include "graph/ops/classification.h"

#include "core/error.h"
#include "graph/backward.h"

namespace convoy {
namespace {

/// Checks the labels against the scores, and returns the number of classes.
int64_t count_classes(const InputShapes& in, int64_t axis) {
  const int64_t classes = in[0][in[0].resolve_axis(axis)];
  if (const int64_t needed = in[0].elements() / classes; in[1].elements() != needed) {
    throw InputError("scores {} need {} labels, each the index of a class, but the labels have shape {}", in[0], needed,
                     in[1]);
  }
  return classes;
}

}  // namespace

Shapes SoftmaxLoss::infer(const InputShapes& in) const {
  in.expect_count(2, 3);
  in.expect(2, {count_classes(in, axis)}, "its class weights");
  return {Shape{}, Shape{}};
}

void SoftmaxLoss::differentiate(Backward& backward) const {
  const ValueIds inputs{backward.gradient(), backward.input(0), backward.input(1), backward.output(1),
                        backward.input(2)};
  backward.give(0, backward.add(SoftmaxLossGradient{*this}, inputs));
}

Shapes Accuracy::infer(const InputShapes& in) const {
  in.expect_count(2, 2);
  const int64_t classes = count_classes(in, axis);
  if (top_k < 1 || top_k > classes) throw InputError("top_k {} must be from 1 to its {} classes", top_k, classes);
  return {Shape{}, Shape{}};
}

Shapes OneHot::infer(const InputShapes& in) const {
  in.expect_count(2, 2);
  count_classes(in, axis);
  return {in[0]};
}

}  // namespace convoy
