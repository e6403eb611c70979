#include "formats/onnx/export/exporter.h"

#include <algorithm>

#include "graph/rewrite.h"

namespace convoy::onnx {
namespace {

constexpr int64_t kOpset = 18;

Lowering lowering_of(const Op& op) {
  static const Lowerings lowerings = [] {
    Lowerings all;
    for (const auto part : {arithmetic_lowerings, layer_lowerings, movement_lowerings}) all.merge(part());
    return all;
  }();
  const auto found = lowerings.find(op.type());
  if (found == lowerings.end()) throw InputError("ONNX has no operator for {}", op.name());
  return found->second;
}

}  // namespace

Document Exporter::run() && {
  document_.opset = kOpset;
  names_.resize(graph_.values().size());
  const Readers readers(graph_);
  for (const ValueId input : graph_.inputs()) {
    if (readers.is_needed(input)) document_.inputs.push_back({names_[input.index] = unused(graph_[input].name)});
  }
  for (const Output& output : graph_.outputs()) document_.outputs.push_back({unused(output.name)});
  for (const Node& node : graph_.nodes()) in_context(format_as(node.origin), [&] { lower(node); });

  std::map<std::string, std::string> renamed;
  for (size_t i = 0; i < document_.outputs.size(); ++i) {
    const std::string& name = document_.outputs[i].name;
    const std::string source = name_of(graph_.outputs()[i].value);
    const bool is_given =
        document_.body.initializers.contains(source) || std::ranges::count(document_.inputs, source, &Port::name) > 0;
    if (is_given || !renamed.emplace(source, name).second) {
      document_.body.operations.push_back({.type = "Identity", .name = name, .inputs = {source}, .outputs = {name}});
    }
  }
  for (Operation& operation : document_.body.operations) {
    for (Names* names : {&operation.inputs, &operation.outputs}) {
      for (std::string& name : *names) name = renamed.contains(name) ? renamed.at(name) : name;
    }
  }
  return std::move(document_);
}

void Exporter::lower(const Node& node) {
  node_ = &node;
  std::vector<Operation>& operations = document_.body.operations;
  const size_t before = operations.size();
  const Names results = lowering_of(node.op)(*this, node.op);
  for (size_t i = 0; i < results.size(); ++i) {
    const std::string& blob = graph_[node.outputs[i]].name;
    std::string& name = names_[node.outputs[i].index] = results[i];
    // The last operation's output has no reader yet, and so can take the blob's name.
    if (operations.size() == before || blob.empty() || graph_.find(blob) != node.outputs[i]) continue;
    Names& last = operations.back().outputs;
    if (!taken_.contains(blob) && std::ranges::count(last, name) > 0)
      std::ranges::replace(last, results[i], name = unused(blob));
  }
}

std::string Exporter::unused(const std::string& wish) {
  std::string name = wish;
  while (name.empty() || !taken_.insert(name).second) name = fmt::format("{}_{}", wish, ++next_number_[wish]);
  return name;
}

std::string Exporter::name_of(ValueId value) {
  std::string& name = names_[value.index];
  if (!name.empty()) return name;
  const Variable* variable = graph_.variable(value);
  if (variable == nullptr) throw InputError("it reads a value that only training has");
  name = unused(variable->name);
  document_.body.initializers[name] = real_array(variable->shape, weights_.at(variable->name).values);
  return name;
}

Names Exporter::inputs() {
  Names names(node_->inputs.size());
  for (int i = 0; i < input_count(); ++i) names[i] = input(i);
  return names;
}

const Tensor& Exporter::weights(int index) const {
  const Variable* variable = graph_.variable(node_->input(index));
  if (variable == nullptr) throw InputError("its input {} is computed, but must be stored", index + 1);
  return weights_.at(variable->name);
}

std::string Exporter::stored_as(int index, std::vector<float> values) {
  const std::string name = unused(graph_.variable(node_->input(index))->name);
  document_.body.initializers[name] = real_array(shape(index), std::move(values));
  return name;
}

std::string Exporter::add(const std::string& type, Names inputs, Attributes attributes) {
  return add(type, std::move(inputs), std::move(attributes), 1)[0];
}

Names Exporter::add(const std::string& type, Names inputs, Attributes attributes, size_t outputs) {
  while (!inputs.empty() && inputs.back().empty()) inputs.pop_back();
  Operation operation{.type = type,
                      .name = unused(fmt::format("{}/{}", node_->origin.layer, type)),
                      .inputs = std::move(inputs),
                      .outputs = Names(outputs),
                      .attributes = std::move(attributes)};
  for (std::string& output : operation.outputs) output = unused(operation.name + "_output");
  return document_.body.operations.emplace_back(std::move(operation)).outputs;
}

std::string Exporter::affine(std::string x, float scale, float shift) {
  if (scale != 1) x = add("Mul", {x, number(scale)});
  return shift != 0 ? add("Add", {x, number(shift)}) : x;
}

}  // namespace convoy::onnx
