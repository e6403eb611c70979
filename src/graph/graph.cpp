#include "graph/graph.h"

#include <algorithm>
#include <stdexcept>

#include "core/error.h"

namespace convoy {

std::string format_as(const Origin& origin) {
  if (origin.layer.empty()) return origin.location;
  return fmt::format("{}{}layer \"{}\"", origin.location, origin.location.empty() ? "" : ": ", origin.layer);
}

ValueId Graph::add_value(Value value) {
  values_.push_back(std::move(value));
  return {static_cast<int>(values_.size()) - 1};
}

ValueId Graph::add_input(const std::string& name, const Shape& shape) {
  if (shape.elements() == 0) throw InputError("input \"{}\" has the empty shape {}", name, shape);
  return inputs_.emplace_back(add_value({.shape = shape, .name = name}));
}

ValueId Graph::add_variable(const Variable& variable) {
  const auto known = std::ranges::find(variables_, variable.name, &Variable::name);
  if (known != variables_.end()) {
    if (known->shape != variable.shape) {
      throw InputError("\"{}\" has shape {} here, but {} where it was first used", variable.name, variable.shape,
                       known->shape);
    }
    return latest_[known - variables_.begin()];
  }
  if (variable.shape.elements() == 0) throw InputError("\"{}\" has the empty shape {}", variable.name, variable.shape);
  variable.filler.check(variable.shape);
  variables_.push_back(variable);
  return latest_.emplace_back(add_value({.shape = variable.shape, .variable = static_cast<int>(latest_.size())}));
}

ValueId Graph::add(const Op& op, const ValueIds& inputs, const Origin& origin) {
  return add_node(op, inputs, origin).front();
}

ValueIds Graph::add_node(const Op& op, const ValueIds& inputs, const Origin& origin) {
  for (const ValueId input : inputs) {
    if (const Variable* stored = input ? variable(input) : nullptr;
        stored != nullptr && latest_[(*this)[input].variable] != input) {
      throw std::logic_error(fmt::format("{} reads \"{}\" after it was overwritten", op.name(), stored->name));
    }
  }
  Node node{op, inputs, {}, origin};
  for (const Shape& shape : in_context(format_as(origin), [&] { return op.infer(shapes(inputs)); })) {
    node.outputs.push_back(add_value({.shape = shape, .producer = static_cast<int>(nodes_.size())}));
  }
  return nodes_.emplace_back(std::move(node)).outputs;
}

void Graph::assign(ValueId current, ValueId next) {
  const Variable* target = variable(current);
  if (target == nullptr || producer(next) == nullptr || variable(next) != nullptr || shape(next) != target->shape) {
    throw InputError("a variable can only be assigned a new result of its own shape");
  }
  values_[next.index].variable = (*this)[current].variable;
  latest_[(*this)[current].variable] = next;
}

void Graph::add_output(const Output& output) {
  if (!output.value || output.value.index >= std::ssize(values_)) {
    throw std::logic_error(fmt::format("output \"{}\" is no value of the graph", output.name));
  }
  outputs_.push_back(output);
}

InputShapes Graph::shapes(const ValueIds& values) const {
  std::vector<std::optional<Shape>> result;
  result.reserve(values.size());
  for (const ValueId value : values) result.push_back(value ? std::optional(shape(value)) : std::nullopt);
  return InputShapes(std::move(result));
}

const Node* Graph::producer(ValueId value) const {
  const int index = (*this)[value].producer;
  return index >= 0 ? &nodes_[index] : nullptr;
}

const Variable* Graph::variable(ValueId value) const {
  const int index = (*this)[value].variable;
  return index >= 0 ? &variables_[index] : nullptr;
}

ValueId Graph::find(std::string_view name) const {
  int index = static_cast<int>(values_.size()) - 1;
  while (index >= 0 && values_[index].name != name) --index;
  return {index};
}

int64_t Graph::parameter_count() const {
  int64_t count = 0;
  for (const Variable& variable : variables_) {
    if (variable.role == Variable::Role::parameter) count += variable.shape.elements();
  }
  return count;
}

double Graph::flops() const {
  double total = 0;
  for (const Node& node : nodes_) total += node.op.flops(shapes(node.inputs));
  return total;
}

}  // namespace convoy
