#pragma once

#include <set>
#include <string>
#include <typeindex>
#include <unordered_map>

#include "core/tensor.h"
#include "formats/onnx/document.h"
#include "graph/graph.h"

namespace convoy::onnx {

/// Turns a graph into a document, node by node. The members after run() serve the lowerings, and speak of the node at
/// hand; tensors are known by their names.
class Exporter {
 public:
  Exporter(const Graph& graph, const TensorMap& weights) : graph_(graph), weights_(weights) {}

  /// All but the ports' shapes and the metadata.
  Document run() &&;

  int input_count() const { return static_cast<int>(node_->inputs.size()); }
  bool has(int index) const { return bool{node_->input(index)}; }
  /// Empty if it is absent.
  std::string input(int index) { return has(index) ? name_of(node_->inputs[index]) : ""; }
  Names inputs();
  Shape shape(int index) const { return graph_.shape(node_->inputs.at(index)); }
  Shape output_shape() const { return graph_.shape(node_->outputs[0]); }
  /// Throws an InputError unless the input is a variable.
  const Tensor& weights(int index) const;

  /// Adds an operation, and returns its output.
  std::string add(const std::string& type, Names inputs, Attributes attributes = {});
  Names add(const std::string& type, Names inputs, Attributes attributes, size_t outputs);
  std::string constant(const ArrayPtr& array) { return add("Constant", {}, {{"value", array}}); }
  std::string number(float value) { return constant(real_array({}, {value})); }
  std::string list(const Integers& values) { return constant(integer_array({std::ssize(values)}, values)); }
  std::string reshape(const std::string& x, const Integers& dims) { return add("Reshape", {x, list(dims)}); }
  /// x · scale + shift
  std::string affine(std::string x, float scale, float shift = 0);
  /// An initializer with the name of the variable at this input, but other numbers.
  std::string stored_as(int index, std::vector<float> values);
  void need_opset(int64_t opset) { document_.opset = std::max(document_.opset, opset); }

 private:
  std::string name_of(ValueId value);
  std::string unused(const std::string& wish);
  void lower(const Node& node);

  const Graph& graph_;
  const TensorMap& weights_;
  Document document_;
  Names names_;  ///< Of each value, once it has one.
  std::set<std::string> taken_;
  std::map<std::string, int> next_number_;
  const Node* node_ = nullptr;
};

/// Adds the operations for a node, and returns the names of its outputs, but for those that only a gradient reads.
using Lowering = Names (*)(Exporter&, const Op&);
using Lowerings = std::unordered_map<std::type_index, Lowering>;

/// An entry of the table, from a function that returns one name or several.
template <OpType T, auto kFunction>
Lowerings::value_type lowering() {
  return {typeid(T), [](Exporter& out, const Op& op) { return Names{kFunction(out, *op.as<T>())}; }};
}

Lowerings arithmetic_lowerings();
Lowerings layer_lowerings();
Lowerings movement_lowerings();

}  // namespace convoy::onnx
