#include "backend/cpu/convolution/sparse.h"
#include "backend/cpu/passes/passes.h"
#include "graph/rewrite.h"

namespace convoy::cpu {

Graph use_pooling_sparsity(const Graph& graph, const CpuOptions& options) {
  if (options.convolutions == Convolutions::onednn) return graph;
  const Readers readers(graph);
  Edits edits;
  for (const Node& spread : graph.nodes()) {
    const auto* pooling = spread.op.as<PoolingGradient>();
    if (pooling == nullptr || pooling->forward.kind != Pooling::Kind::max) continue;
    const ValueId dy = spread.outputs[0];
    // If no reader is left, the gradient need not be spread at all; each is credited with its share of that.
    const double saving = static_cast<double>(kStreamedFloatCost * pooling->input.elements()) /
                          static_cast<double>(readers.of(dy).size());

    for (const Node* node : readers.of(dy)) {
      if (node->inputs[0] != dy) continue;  // For a deconvolution's weights, dy stands where x does.
      const auto consider = [&]<typename Core>(const Core& core, Pass pass, const Shape& x, const Shape& weights) {
        const Pooled<Core> op{core, *pooling};
        const auto shape = ConvolutionShape::of(core.forward, x, weights);
        const Sliding geometry = op.pooling_geometry(graph.shape(spread.inputs[0]));
        const std::optional<double> sparse = pass == Pass::weight_gradient
                                                 ? sparse_weight_gradient_cost(shape, geometry)
                                                 : sparse_input_gradient_cost(shape, geometry, options.threads);
        if (sparse && *sparse - saving < choose_algorithm(shape, pass, options).cost(shape, pass)) {
          edits.replace(*node,
                        {op, {spread.inputs[0], node->inputs[1], spread.inputs[1]}, node->outputs, node->origin});
        }
      };
      if (const auto* weights = node->op.as<ConvolutionWeightGradient>()) {
        consider(*weights, Pass::weight_gradient, graph.shape(node->inputs[1]), graph.shape(node->outputs[0]));
      } else if (const auto* input = node->op.as<ConvolutionInputGradient>()) {
        consider(*input, Pass::input_gradient, input->input, graph.shape(node->inputs[1]));
      }
    }
  }
  return edits.apply(graph);
}

}  // namespace convoy::cpu
