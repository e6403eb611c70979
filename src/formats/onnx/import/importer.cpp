#include "formats/onnx/import/importer.h"

#include <algorithm>

#include "formats/onnx/import/rules.h"
#include "graph/ops/constant.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/rearrange.h"
#include "graph/ops/reshape.h"
#include "graph/rewrite.h"

namespace convoy::onnx {
namespace {

constexpr int64_t kMaxComputedElements = int64_t{1} << 26;

/// The error of an operation, which already says which.
struct PlacedError : InputError {
  using InputError::InputError;
};

}  // namespace

Graph Importer::run(const ShapeMap& inputs) {
  for (const Port& port : source_.document.inputs) {
    const Shape& shape = inputs.at(port.name);
    operands_[port.name] = {.shape = shape, .value = graph_.add_input(port.name, shape), .is_integer = port.is_integer};
  }
  run(source_.document.body);
  for (const std::string& name : source_.document.body.outputs) {
    const Operation ending{.type = "output", .name = name};
    operation_ = &ending;
    layer_ = name;
    ValueId result = in_context(fmt::format("{}: output {:?}", source_.path, name), [&] { return value(find(name)); });
    const bool is_taken = std::ranges::count(graph_.outputs(), result, &Output::value) > 0;
    if (graph_[result].name != name && (is_taken || graph_.producer(result) == nullptr)) result = add(Sum{}, {result});
    graph_.set_name(result, name);
    graph_.add_output({name, result});
  }
  operation_ = nullptr;
  return with_outputs(graph_, graph_.outputs());
}

void Importer::run(const Body& body) {
  for (const auto& [name, array] : body.initializers) (operands_[name] = Operand::known(array)).initializer = name;
  for (const Operation& operation : body.operations) {
    try {
      run(operation);
    } catch (const PlacedError&) {
      throw;
    } catch (const InputError& error) {
      const std::string_view message = error.what();
      const std::string said = format_as(origin()) + ": ";
      throw PlacedError("{}: {} node {:?}: {}", source_.path, operation.type, operation.name,
                        message.substr(message.starts_with(said) ? said.size() : 0));
    }
  }
}

void Importer::run(const Operation& operation) {
  operation_ = &operation;
  layer_ = operation.module.empty() ? operation.name : operation.module;
  given_ = 0;
  const Rule fold = folding_rule(operation.type);
  const Rule rule = graph_rule(operation.type);
  const auto is_foldable = [&](const std::string& name) {
    return name.empty() || (find(name).array && (rule == nullptr || !variables_.is_candidate(find(name))));
  };
  if (fold != nullptr && std::ranges::all_of(operation.inputs, is_foldable)) return fold(*this);
  if (rule == nullptr) throw InputError("this operator is supported only on constants and shapes");
  rule(*this);
}

const Operand& Importer::find(const std::string& name) const {
  const auto found = operands_.find(name);
  if (found != operands_.end()) return found->second;
  throw InputError("{:?} is no input, no initializer, and no supported output of an earlier node", name);
}

const Operand& Importer::input(int index) const {
  if (!has(index)) throw InputError("its input {} is missing", index + 1);
  return find(operation_->inputs[index]);
}

const Array& Importer::known(int index) const {
  const Operand& operand = input(index);
  if (!operand.array || operand.transposed) {
    throw InputError("its input {:?} must follow from constants and shapes alone", operation_->inputs[index]);
  }
  return *operand.array;
}

Integers Importer::integers(int index, const std::string& attribute) const {
  if (!has(index)) return operation_->get<Integers>(attribute);
  if (!known(index).is_integer) throw InputError("its input {:?} must hold integers", operation_->inputs[index]);
  return known(index).integers;
}

float Importer::number(int index, const std::string& attribute, float fallback) const {
  if (!has(index)) return operation_->get<float>(attribute, fallback);
  if (known(index).size() != 1) throw InputError("its input {:?} must be one number", operation_->inputs[index]);
  return static_cast<float>(known(index)[0]);
}

std::optional<float> Importer::uniform(const Operand& operand) const {
  if (!operand.array || variables_.is_candidate(operand)) return std::nullopt;
  const std::optional<double> number = operand.array->uniform();
  return number ? std::optional(static_cast<float>(*number)) : std::nullopt;
}

ValueId Importer::value(const Operand& operand, const Part& part) {
  if (operand.noise) throw InputError("random numbers are supported only as the mask of a dropout");
  if (operand.is_rounded) throw InputError("a value that was cast to integers is supported only as a Gather's indices");
  if (operand.value) return operand.value;
  const Array& array = *operand.array;
  if (variables_.is_candidate(operand) || (!array.is_integer && array.size() > Constant::kMaxElements)) {
    return weights(operand, operand.shape, part);
  }
  Constant constant{operand.shape, std::vector<float>(array.size())};
  for (int64_t i = 0; i < array.size(); ++i) constant.values[i] = static_cast<float>(array[i]);
  return add(constant, {});
}

ValueId Importer::weights(int index, const Part& part, std::optional<float> neutral) {
  if (neutral && !has(index)) return {};
  const Operand& operand = input(index);
  if (!operand.array || operand.is_integer) return value(operand);
  if (neutral && is_anonymous(operand.initializer) && operand.array->uniform() == neutral) return {};
  return weights(operand, operand.shape, part);
}

ValueId Importer::weights(const Operand& operand, const Shape& shape, const Part& part) {
  const Variable variable = variables_.declare(operand, shape, part, *operation_);
  if (variable.name.ends_with(".weight")) layer_ = variable.name.substr(0, variable.name.rfind('.'));
  ValueId result = graph_.add_variable(variable);
  if (operand.transposed) result = add(Transpose{{1, 0}}, {result});
  return graph_.shape(result) == shape ? result : add(Reshape{shape.dims()}, {result});
}

Importer::Lineage Importer::lineage(ValueId value) {
  for (ValueId next{static_cast<int>(lineages_.size())}; next <= value; ++next.index) {
    const Node* node = graph_.producer(next);
    const Variable* variable = graph_.variable(next);
    Lineage own{.has_data = node == nullptr && variable == nullptr,
                .is_learned = variable != nullptr && variable->learns()};
    for (const ValueId input : node != nullptr ? node->inputs : ValueIds{}) {
      own.has_data |= input && lineages_[input.index].has_data;
      own.is_learned |= input && lineages_[input.index].is_learned;
    }
    lineages_.push_back(own);
  }
  return lineages_[value.index];
}

void Importer::give(Operand operand) {
  if (given_ >= operation_->outputs.size()) return;
  const std::string& name = operation_->outputs[given_++];
  if (operand.value && graph_[operand.value].name.empty() && graph_.variable(operand.value) == nullptr) {
    graph_.set_name(operand.value, name);
  }
  operands_[name] = std::move(operand);
}

void Importer::give(const Body& branch) {
  const Operation* outer = operation_;
  run(branch);
  operation_ = outer;
  given_ = 0;
  for (const std::string& name : branch.outputs) give(find(name));
}

void Importer::charge(const Shape& shape) {
  computed_ += shape.elements();
  if (computed_ > kMaxComputedElements) {
    throw InputError("with it, the constants that nodes compute have more than {} numbers", kMaxComputedElements);
  }
}

}  // namespace convoy::onnx
