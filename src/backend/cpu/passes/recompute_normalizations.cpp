#include "backend/cpu/fused_ops.h"
#include "backend/cpu/passes/passes.h"
#include "graph/rewrite.h"

namespace convoy::cpu {
namespace {

/// A value that waits for fewer nodes than this is as well kept.
constexpr int64_t kLongWait = 32;

}  // namespace

Graph recompute_normalizations(const Graph& graph) {
  const Readers readers(graph);
  Edits edits;
  for (const Node& node : graph.nodes()) {
    if (node.op.as<Fused<Pointwise>>() == nullptr) continue;
    const ValueId y = node.outputs[Epilogue::kY];
    if (node.input(Epilogue::kAddend) || node.input(Epilogue::kWitness) || readers.escapes(y)) continue;

    const Node* previous = &node;
    for (const Node* reader : readers.of(y)) {
      if (reader - previous > kLongWait && readers.of(node.inputs[Epilogue::kData]).back() >= reader) {
        edits.insert_before(*reader, node);
        break;
      }
      previous = reader;
    }
  }
  return edits.apply(graph);
}

}  // namespace convoy::cpu
