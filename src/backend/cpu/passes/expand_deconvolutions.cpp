#include "backend/cpu/passes/passes.h"
#include "graph/ops/deconvolution.h"
#include "graph/rewrite.h"

namespace convoy::cpu {

Graph expand_deconvolutions(const Graph& graph) {
  Edits edits;
  for (const Node& node : graph.nodes()) {
    if (const auto* op = node.op.as<Deconvolution>()) {
      const ConvolutionInputGradient gradient{op->adjoint(), graph.shape(node.outputs[0])};
      edits.replace(node, {gradient, node.inputs, node.outputs, node.origin});
    }
  }
  return edits.apply(graph);
}

}  // namespace convoy::cpu
