#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "formats/onnx/import/variables.h"
#include "graph/net.h"

namespace convoy::onnx {

/// A file that has passed survey().
struct Source {
  std::string path;
  Document document;
  Uses uses;
};

/// Interprets a file's operations for one phase and one set of input shapes. What is known by then, such as arithmetic
/// on shapes, is computed; the rest becomes a graph. The members after run() serve the rules, and speak of the
/// operation at hand.
class Importer {
 public:
  Importer(const Source& source, Phase phase)
      : source_(source), phase_(phase), variables_(source.document, source.uses) {}

  Graph run(const ShapeMap& inputs);
  const Variables& variables() const { return variables_; }

  const Operation& operation() const { return *operation_; }
  int64_t opset() const { return source_.document.opset; }
  bool is_training() const { return phase_ == Phase::train; }
  Graph& graph() { return graph_; }
  /// A layer is called after its weights, where it has any.
  Origin origin() const { return {layer_, source_.path}; }

  int input_count() const { return static_cast<int>(operation_->inputs.size()); }
  bool has(int index) const { return index < input_count() && !operation_->inputs[index].empty(); }
  /// Throws an InputError if it is absent.
  const Operand& input(int index) const;
  bool is_only_reader(int index) const { return source_.uses.at(operation_->inputs[index]) == 1; }
  /// Throws an InputError if the input depends on the data.
  const Array& known(int index) const;
  /// A list that later opsets pass as an input, and earlier ones as an attribute. Empty if it is absent.
  Integers integers(int index, const std::string& attribute = "") const;
  /// The same for one number.
  float number(int index, const std::string& attribute, float fallback) const;
  /// The value of all elements, if that is known and will not be learned.
  std::optional<float> uniform(const Operand& operand) const;

  /// The operand as a value of the graph. An initializer becomes a variable that plays this part.
  ValueId value(const Operand& operand, const Part& part = {"weight"});
  ValueId value(int index, const Part& part = {"weight"}) { return value(input(index), part); }
  /// For an input that only weights would be, even if they are few. None if the input is absent, or if it is a constant
  /// whose elements all have the `neutral` value.
  ValueId weights(int index, const Part& part, std::optional<float> neutral = std::nullopt);
  /// The same for a known operand, in any shape with as many elements.
  ValueId weights(const Operand& operand, const Shape& shape, const Part& part);
  /// What a value depends on.
  struct Lineage {
    bool has_data = false;
    bool is_learned = false;
  };
  Lineage lineage(ValueId value);

  ValueId add(const Op& op, const ValueIds& inputs) { return graph_.add(op, inputs, origin()); }
  /// The op that computes the value, if it is a T.
  template <OpType T>
  const T* made_by(ValueId value) const {
    const Node* node = value ? graph_.producer(value) : nullptr;
    return node != nullptr ? node->op.as<T>() : nullptr;
  }
  /// An input of the node that computes the value.
  ValueId source_of(ValueId value, int index = 0) const { return graph_.producer(value)->input(index); }

  /// Each call sets the next output.
  void give(Operand operand);
  void give(ValueId value, bool is_integer = false) {
    give({.shape = graph_.shape(value), .value = value, .is_integer = is_integer});
  }
  /// Runs a branch, and gives its outputs.
  void give(const Body& branch);
  /// Counts a constant that is about to be computed. Throws an InputError beyond the limits.
  void charge(const Shape& shape);

 private:
  void run(const Body& body);
  void run(const Operation& operation);
  const Operand& find(const std::string& name) const;

  const Source& source_;
  Phase phase_;
  Variables variables_;
  Graph graph_;
  std::map<std::string, Operand> operands_;
  std::vector<Lineage> lineages_;  ///< For the graph's first values.
  int64_t computed_ = 0;           ///< Elements of constants.

  const Operation* operation_ = nullptr;
  std::string layer_;
  size_t given_ = 0;
};

}  // namespace convoy::onnx
