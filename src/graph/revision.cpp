#include "graph/revision.h"

#include <fmt/format.h>

#include <algorithm>

#include "graph/ops/batch_norm.h"

namespace convoy {

Graph revise(const Graph& net, const Revision& revision) {
  Graph graph;
  ValueIds mapped(net.values().size());
  for (ValueId old{0}; old.index < std::ssize(mapped); ++old.index) {
    if (net.producer(old) != nullptr) continue;
    if (const Variable* stored = net.variable(old)) {
      Variable variable = *stored;
      if (revision.variable) revision.variable(variable);
      mapped[old.index] = graph.add_variable(variable);
      graph.set_name(mapped[old.index], net[old].name);
    } else {
      const auto resized = revision.inputs.find(net[old].name);
      mapped[old.index] =
          graph.add_input(net[old].name, resized != revision.inputs.end() ? resized->second : net.shape(old));
    }
  }

  // Layers may share statistics, and which of them assign those may change, so each reads the latest content.
  const auto latest = [&](ValueId old) {
    if (!old) return old;
    return net[old].variable >= 0 ? graph.add_variable(graph.variables()[net[old].variable]) : mapped[old.index];
  };
  for (Node node : net.nodes()) {
    if (revision.node) revision.node(node);
    std::ranges::transform(node.inputs, node.inputs.begin(), latest);
    const auto* norm = node.op.as<BatchNorm>();
    const ValueIds results = norm != nullptr ? ValueIds{add_batch_norm(graph, *norm, node.inputs, node.origin)}
                                             : graph.add_node(node.op, node.inputs, node.origin);
    for (size_t i = 0; i < results.size(); ++i) {
      mapped[node.outputs[i].index] = results[i];
      graph.set_name(results[i], net[node.outputs[i]].name);
    }
  }
  for (const Output& output : net.outputs()) {
    graph.add_output({output.name, mapped[output.value.index], output.loss_weight});
  }
  return graph;
}

std::string free_name(const Graph& graph, const std::string& wish) {
  std::string name = wish;
  for (int number = 2; graph.find(name); ++number) name = fmt::format("{}_{}", wish, number);
  return name;
}

}  // namespace convoy
