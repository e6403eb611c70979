#include "graph/revision.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "graph/ops/batch_norm.h"
#include "graph/rewrite.h"

namespace convoy {

Graph revise(const Graph& net, const Revision& revision) {
  Rewriter rewriter(net, {}, revision.variable);
  Graph& graph = rewriter.graph();
  // Layers may share statistics, and which of them assign those may change, so each reads the latest content.
  const auto latest = [&](ValueId old) {
    if (!old) return old;
    return net[old].variable >= 0 ? graph.add_variable(graph.variables()[net[old].variable]) : rewriter[old];
  };
  for (Node node : net.nodes()) {
    if (revision.node) revision.node(node);
    std::ranges::transform(node.inputs, node.inputs.begin(), latest);
    const auto* norm = node.op.as<BatchNorm>();
    const ValueIds results = norm != nullptr ? ValueIds{add_batch_norm(graph, *norm, node.inputs, node.origin)}
                                             : graph.add_node(node.op, node.inputs, node.origin);
    for (size_t i = 0; i < results.size(); ++i) rewriter.replace(node.outputs[i], results[i]);
  }
  return std::move(rewriter).finish();
}

std::string free_name(const Graph& graph, const std::string& wish) {
  std::string name = wish;
  for (int number = 2; graph.find(name); ++number) name = fmt::format("{}_{}", wish, number);
  return name;
}

}  // namespace convoy
