#pragma once

#include <vector>

#include "graph/graph.h"

namespace convoy {

/// What an op's gradient rule works with: one node, the gradients of its outputs, and a graph to add nodes to.
/// Whatever the rule passes to those nodes is what the backward pass keeps in memory.
class Backward {
 public:
  Backward(Graph& graph, Node node, ValueIds output_gradients, std::vector<bool> wanted)
      : graph_(graph),
        node_(std::move(node)),
        output_gradients_(std::move(output_gradients)),
        wanted_(std::move(wanted)),
        input_gradients_(node_.inputs.size()) {}

  int input_count() const { return static_cast<int>(node_.inputs.size()); }
  ValueId input(int index) const { return node_.input(index); }
  ValueId output(int index = 0) const { return node_.outputs.at(index); }
  Shape shape(ValueId value) const { return graph_.shape(value); }

  /// The gradient of an output: zeros if the loss does not depend on it.
  ValueId gradient(int index = 0);
  /// Whether something that learns lies behind this input.
  bool wants(int index) const { return index < input_count() && wanted_[index]; }
  /// Gives an input its gradient. One that is not wanted is dropped, and pruned later.
  void give(int index, ValueId gradient) {
    if (wants(index)) input_gradients_[index] = gradient;
  }

  ValueId add(const Op& op, const ValueIds& inputs) { return graph_.add(op, inputs, node_.origin); }
  ValueIds add_node(const Op& op, const ValueIds& inputs) { return graph_.add_node(op, inputs, node_.origin); }

  const ValueIds& input_gradients() const { return input_gradients_; }

 private:
  Graph& graph_;
  Node node_;
  ValueIds output_gradients_;
  std::vector<bool> wanted_;
  ValueIds input_gradients_;
};

}  // namespace convoy
