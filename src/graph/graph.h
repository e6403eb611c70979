#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/shape.h"
#include "graph/filler.h"
#include "graph/op.h"

namespace convoy {

/// Names a value of one graph. The default names none, and stands for an absent optional input.
struct ValueId {
  int index = -1;

  explicit operator bool() const { return index >= 0; }
  auto operator<=>(const ValueId&) const = default;
};

using ValueIds = std::vector<ValueId>;

/// A tensor that outlives a run. The back end keeps it under its name, so graphs that use the same name share it.
struct Variable {
  enum class Role : uint8_t {
    parameter,  ///< Learned by the optimizer.
    statistic,  ///< A running statistic: part of the model, but each rank has its own.
    history,    ///< The optimizer's state.
    gradient,   ///< Written by a training step, summed over the ranks, and read by the update.
    total,      ///< A gradient that the step has made from the samples of all ranks, so that it needs no sum.
  };

  std::string name;
  Role role = Role::parameter;
  Shape shape;
  Filler filler;
  float rate_multiplier = 1;  ///< Zero freezes a parameter.
  float decay_multiplier = 1;

  bool learns() const { return role == Role::parameter && rate_multiplier != 0; }
  void fields(auto&& visit) {
    visit("name", name);
    visit("role", role);
    visit("shape", shape);
    visit("filler", filler);
    visit("rate_multiplier", rate_multiplier);
    visit("decay_multiplier", decay_multiplier);
  }
};

constexpr auto names_of(Variable::Role /*tag*/) {
  return std::to_array<std::string_view>({"parameter", "statistic", "history", "gradient", "total"});
}

/// An input, a variable as it is when a run starts, or one output of a node.
struct Value {
  Shape shape;
  std::string name;   ///< What the user calls it, or empty. Of several values with one name, the last is meant.
  int producer = -1;  ///< The index of its node, if it has one.
  int variable = -1;  ///< The index of the variable whose first or later content this is, if any.
};

/// The layer that a node belongs to.
struct Origin {
  std::string layer;
  std::string location;  ///< "net.prototxt:41", or empty.
};

/// Formats as `net.prototxt:41: layer "conv3"`.
std::string format_as(const Origin& origin);

struct Node {
  Op op;
  ValueIds inputs;
  ValueIds outputs;
  Origin origin;

  /// None where an optional input is absent.
  ValueId input(int index) const { return index < std::ssize(inputs) ? inputs[index] : ValueId{}; }
};

/// A value that the caller can read after a run.
struct Output {
  std::string name;
  ValueId value;
  float loss_weight = 0;  ///< Training minimizes the sum of the outputs' elements, each times this.

  void fields(auto&& visit) {
    visit("name", name);
    visit("value", value);
    visit("loss_weight", loss_weight);
  }
};

/// A computation on tensors of known shapes. Every value is assigned once, and nodes stand in an order in which they
/// can run. The graph knows nothing of file formats, layouts or memory.
class Graph {
 public:
  /// An input, whose first axis is the batch unless it is a scalar.
  ValueId add_input(const std::string& name, const Shape& shape);
  /// Returns the variable's latest content. A name that is there already means that variable, whose shape must agree.
  ValueId add_variable(const Variable& variable);
  /// Appends a node and returns its first output. Throws an InputError that names `origin` if the inputs do not fit.
  ValueId add(const Op& op, const ValueIds& inputs, const Origin& origin = {});
  /// The same, but returns all outputs.
  ValueIds add_node(const Op& op, const ValueIds& inputs, const Origin& origin = {});
  /// Makes `next`, an output of a node, the content of the variable that `current` belongs to. The two share storage,
  /// so no node after that one may read `current`.
  void assign(ValueId current, ValueId next);
  void add_output(const Output& output);
  void set_name(ValueId value, const std::string& name) { values_.at(value.index).name = name; }

  const std::vector<Value>& values() const { return values_; }
  const std::vector<Node>& nodes() const { return nodes_; }
  const ValueIds& inputs() const { return inputs_; }
  const std::vector<Variable>& variables() const { return variables_; }
  const std::vector<Output>& outputs() const { return outputs_; }

  const Value& operator[](ValueId value) const { return values_.at(value.index); }
  Shape shape(ValueId value) const { return (*this)[value].shape; }
  InputShapes shapes(const ValueIds& values) const;
  /// The node that computes the value, or null.
  const Node* producer(ValueId value) const;
  /// The variable that the value is the content of, or null.
  const Variable* variable(ValueId value) const;
  /// The last value with this name, or none.
  ValueId find(std::string_view name) const;

  /// The number of elements in all parameters, frozen ones included.
  int64_t parameter_count() const;
  /// The arithmetic of one run, in ops that declare any.
  double flops() const;

 private:
  ValueId add_value(Value value);

  std::vector<Value> values_;
  std::vector<Node> nodes_;
  ValueIds inputs_;
  std::vector<Variable> variables_;
  ValueIds latest_;  ///< Of each variable.
  std::vector<Output> outputs_;
};

}  // namespace convoy
