#include "graph/rewrite.h"

#include <algorithm>
#include <ranges>
#include <stdexcept>

namespace convoy {

Rewriter::Rewriter(const Graph& from, const ShapeMap& inputs, const std::function<void(Variable&)>& change)
    : from_(from), mapped_(from.values().size()) {
  for (ValueId old{0}; old.index < std::ssize(mapped_); ++old.index) {
    const Value& value = from[old];
    if (from.producer(old) != nullptr) continue;
    if (const Variable* stored = from.variable(old)) {
      Variable variable = *stored;
      if (change) change(variable);
      mapped_[old.index] = to_.add_variable(variable);
      to_.set_name(mapped_[old.index], value.name);
    } else {
      const auto resized = inputs.find(value.name);
      mapped_[old.index] = to_.add_input(value.name, resized != inputs.end() ? resized->second : value.shape);
    }
  }
}

ValueId Rewriter::operator[](ValueId old) const {
  if (!old) return {};
  if (!mapped_.at(old.index)) throw std::logic_error("a rewrite reads a value that it has not computed");
  return mapped_[old.index];
}

ValueIds Rewriter::operator[](const ValueIds& old) const {
  ValueIds now;
  now.reserve(old.size());
  for (const ValueId value : old) now.push_back((*this)[value]);
  return now;
}

void Rewriter::replace(ValueId old, ValueId now) {
  mapped_.at(old.index) = now;
  if (to_[now].name.empty()) to_.set_name(now, from_[old].name);
  if (const Variable* variable = from_.variable(old)) to_.assign(to_.add_variable(*variable), now);
}

void Rewriter::emit(const Op& op, const ValueIds& inputs, const ValueIds& outputs, const Origin& origin) {
  const ValueIds results = to_.add_node(op, (*this)[inputs], origin);
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i]) replace(outputs[i], results.at(i));
  }
}

Graph Rewriter::finish(const std::vector<Output>& outputs) && {
  for (const Output& output : outputs) to_.add_output({output.name, (*this)[output.value], output.loss_weight});
  return std::move(to_);
}

Readers::Readers(const Graph& graph) : nodes_(graph.values().size()), escapes_(graph.values().size()) {
  for (const Node& node : graph.nodes()) {
    for (const ValueId input : node.inputs) {
      if (input) nodes_[input.index].push_back(&node);
    }
    for (const ValueId output : node.outputs) escapes_[output.index] = graph.variable(output) != nullptr;
  }
  for (const Output& output : graph.outputs()) escapes_[output.value.index] = true;
}

Graph with_input_shapes(const Graph& graph, const ShapeMap& inputs) {
  Rewriter rewriter(graph, inputs);
  for (const Node& node : graph.nodes()) rewriter.copy(node);
  return std::move(rewriter).finish();
}

Graph with_outputs(const Graph& graph, const std::vector<Output>& outputs) {
  std::vector<bool> needed(graph.values().size());
  for (const Output& output : outputs) needed.at(output.value.index) = true;
  std::vector<const Node*> kept;
  for (const Node& node : std::views::reverse(graph.nodes())) {
    const auto matters = [&](ValueId value) { return needed[value.index] || graph.variable(value) != nullptr; };
    if (std::ranges::none_of(node.outputs, matters)) continue;
    kept.push_back(&node);
    for (const ValueId input : node.inputs) {
      if (input) needed[input.index] = true;
    }
  }
  Rewriter rewriter(graph);
  for (const Node* node : std::views::reverse(kept)) rewriter.copy(*node);
  return std::move(rewriter).finish(outputs);
}

void Edits::replace(const Node& node, Node replacement) { changes_[&node] = {std::move(replacement)}; }

void Edits::remove(const Node& node) { changes_[&node].clear(); }

void Edits::insert_before(const Node& node, Node addition) {
  std::vector<Node>& nodes = changes_.try_emplace(&node, 1, node).first->second;
  nodes.insert(nodes.begin(), std::move(addition));
}

Graph Edits::apply(const Graph& graph) const {
  Rewriter rewriter(graph);
  for (const Node& node : graph.nodes()) {
    if (const auto change = changes_.find(&node); change != changes_.end()) {
      for (const Node& replacement : change->second) rewriter.copy(replacement);
    } else {
      rewriter.copy(node);
    }
  }
  return std::move(rewriter).finish();
}

}  // namespace convoy
