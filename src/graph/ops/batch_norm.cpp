#include "graph/ops/batch_norm.h"

#include "core/error.h"
#include "graph/backward.h"

namespace convoy {

Shapes BatchNorm::infer(const InputShapes& in) const {
  in.expect_count(3, 6);
  if (in[kX].rank() == 0) throw InputError("its input is a scalar");
  if (epsilon < 0) throw InputError("its epsilon {} is negative", epsilon);
  const Shape vector{channels_of(in[kX])};
  if (in[kMean] != vector || in[kVariance] != vector) {
    throw InputError("for input {}, its statistics should have shape {}", in[kX], vector);
  }
  in.expect(kCount, {1}, "its count");
  in.expect(kScale, vector, "its scale");
  in.expect(kShift, vector, "its shift");
  if (!training) return {in[kX]};
  return {in[kX], vector, vector, vector, vector, {1}};
}

void BatchNorm::differentiate(Backward& backward) const {
  const ValueIds statistics =
      training ? ValueIds{backward.output(kBatchMean), backward.output(kBatchInverseDeviation)}
               : backward.add_node(StoredStatistics{epsilon},
                                   {backward.input(kMean), backward.input(kVariance), backward.input(kCount)});
  const ValueIds gradients = backward.add_node(
      BatchNormGradient{training, synchronized},
      {backward.gradient(), backward.input(kX), statistics[0], statistics[1], backward.input(kScale)});
  backward.give(kX, gradients[0]);
  backward.give(kScale, gradients[1]);
  backward.give(kShift, gradients[2]);
}

ValueId add_batch_norm(Graph& graph, const BatchNorm& op, const ValueIds& inputs, const Origin& origin) {
  const ValueIds outputs = graph.add_node(op, inputs, origin);
  if (op.training) {
    graph.assign(inputs[BatchNorm::kMean], outputs[BatchNorm::kNextMean]);
    graph.assign(inputs[BatchNorm::kVariance], outputs[BatchNorm::kNextVariance]);
    if (inputs.size() > BatchNorm::kCount && inputs[BatchNorm::kCount]) {
      graph.assign(inputs[BatchNorm::kCount], outputs[BatchNorm::kNextCount]);
    }
  }
  return outputs[BatchNorm::kY];
}

}  // namespace convoy
