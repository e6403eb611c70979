#include <algorithm>

#include "backend/cpu/kernels/rectifier.h"
#include "backend/cpu/passes/passes.h"
#include "graph/ops/concat.h"
#include "graph/rewrite.h"

namespace convoy::cpu {
namespace {

/// The nodes that take the parts of a split through the gradient of one and the same rectifier, or none.
std::vector<const Node*> masks_of(const Node& split, const Readers& readers) {
  std::vector<const Node*> masks;
  std::optional<Rectifier> common;
  for (const ValueId part : split.outputs) {
    const Node* reader = readers.only(part);
    const auto* mask = reader != nullptr ? reader->op.as<ActivationGradient>() : nullptr;
    if (mask == nullptr || reader->inputs[0] != part) return {};
    const std::optional<Rectifier> rectifier = Rectifier::from(mask->forward);
    if (!rectifier || (common && common != rectifier)) return {};
    common = rectifier;
    masks.push_back(reader);
  }
  return masks;
}

}  // namespace

Graph mask_before_split(const Graph& graph) {
  const Readers readers(graph);
  Edits edits;
  for (const Node& node : graph.nodes()) {
    const auto* split = node.op.as<Split>();
    if (split == nullptr) continue;
    const std::vector<const Node*> masks = masks_of(node, readers);
    if (masks.empty()) continue;

    Node masked_split{node.op, {node.outputs[0]}, {}, node.origin};
    ValueIds witnesses;
    for (const Node* mask : masks) {
      witnesses.push_back(mask->inputs[1]);
      masked_split.outputs.push_back(mask->outputs[0]);
    }
    const auto& candidates = readers.of(witnesses[0]);
    const auto concat = std::ranges::find_if(candidates, [&](const Node* other) {
      return other < &node && other->op.as<Concat>() != nullptr && other->inputs == witnesses &&
             graph.shape(other->outputs[0]) == graph.shape(node.inputs[0]);
    });
    if (concat == candidates.end()) continue;

    // The first part's id is free now, and carries the masked whole to the new split.
    edits.replace(node, std::move(masked_split));
    edits.insert_before(node, {masks[0]->op, {node.inputs[0], (*concat)->outputs[0]}, {node.outputs[0]}, node.origin});
    for (const Node* mask : masks) edits.remove(*mask);
  }
  return edits.apply(graph);
}

}  // namespace convoy::cpu
