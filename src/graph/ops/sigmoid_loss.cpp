#include "graph/ops/sigmoid_loss.h"

#include "core/error.h"
#include "graph/backward.h"

namespace convoy {

Shapes SigmoidLoss::infer(const InputShapes& in) const {
  in.expect_count(2, 3);
  if (in[0].rank() == 0 || in[1].rank() == 0 || in[0][0] != in[1][0] || in[0].elements() != in[1].elements()) {
    throw InputError("scores {} need a target each, but the targets have shape {}", in[0], in[1]);
  }
  in.expect(2, {in[0].rank() > 1 ? in[0][1] : 1}, "its class weights");
  return {Shape{}, Shape{}};
}

void SigmoidLoss::differentiate(Backward& backward) const {
  const ValueIds inputs{backward.gradient(), backward.input(0), backward.input(1), backward.output(1),
                        backward.input(2)};
  backward.give(0, backward.add(SigmoidLossGradient{*this}, inputs));
}

}  // namespace convoy
