#pragma once

#include <functional>
#include <map>
#include <vector>

#include "graph/graph.h"

namespace convoy {

/// Builds a new graph from an old one, node by node. Ids that go in are the old graph's, unless said otherwise.
class Rewriter {
 public:
  /// Starts with the old graph's variables and inputs, under new shapes where `inputs` has them. `change` may alter
  /// each variable first.
  explicit Rewriter(const Graph& from, const ShapeMap& inputs = {}, const std::function<void(Variable&)>& change = {});

  Graph& graph() { return to_; }
  /// What an old value has become.
  ValueId operator[](ValueId old) const;
  ValueIds operator[](const ValueIds& old) const;

  /// Declares that `now`, a value of the new graph, stands for `old`: it takes its name, and its place in a variable.
  void replace(ValueId old, ValueId now);
  /// Adds a node whose outputs stand for `outputs`, where none skips one.
  void emit(const Op& op, const ValueIds& inputs, const ValueIds& outputs, const Origin& origin);
  void copy(const Node& node) { emit(node.op, node.inputs, node.outputs, node.origin); }

  /// The new graph, with these outputs of the old one.
  Graph finish(const std::vector<Output>& outputs) &&;
  Graph finish() && { return std::move(*this).finish(from_.outputs()); }

 private:
  const Graph& from_;
  Graph to_;
  ValueIds mapped_;
};

/// Changes to the nodes of one graph, collected while a pass looks at it. New nodes speak of that graph's values; one
/// that lists a value as its output gives it a new meaning, and may give it a new shape, from there on.
class Edits {
 public:
  void replace(const Node& node, Node replacement);
  void remove(const Node& node);
  void insert_before(const Node& node, Node addition);
  bool touches(const Node& node) const { return changes_.contains(&node); }

  Graph apply(const Graph& graph) const;

 private:
  std::map<const Node*, std::vector<Node>> changes_;
};

/// Who reads each value of a graph.
class Readers {
 public:
  explicit Readers(const Graph& graph);

  /// The nodes that read the value, in order, once for each time that they do.
  const std::vector<const Node*>& of(ValueId value) const { return nodes_[value.index]; }
  /// Whether the value is an output of the graph, or is assigned to a variable.
  bool escapes(ValueId value) const { return escapes_[value.index]; }
  bool is_needed(ValueId value) const { return escapes(value) || !of(value).empty(); }
  /// The one node that sees the value, or null.
  const Node* only(ValueId value) const { return !escapes(value) && of(value).size() == 1 ? of(value)[0] : nullptr; }

 private:
  std::vector<std::vector<const Node*>> nodes_;
  std::vector<bool> escapes_;
};

/// The same computation on inputs of other shapes. Throws an InputError if those do not fit the variables.
Graph with_input_shapes(const Graph& graph, const ShapeMap& inputs);

/// The part of the graph that computes these outputs and assigns variables. All inputs stay.
Graph with_outputs(const Graph& graph, const std::vector<Output>& outputs);

}  // namespace convoy
