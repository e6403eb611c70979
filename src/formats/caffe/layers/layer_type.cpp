#include "formats/caffe/layers/layer_type.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "formats/caffe/text.h"
#include "graph/ops/reshape.h"

namespace convoy::caffe {
namespace {

using google::protobuf::FieldDescriptor;

Filler to_filler(const proto::FillerParameter& spec) {
  constexpr auto kKinds = names_of(Filler::Kind{});
  const std::optional<Filler::Kind> kind = value_named_like<Filler::Kind>(spec.type());
  if (!kind) throw InputError("the filler \"{}\" is none of {}", spec.type(), fmt::join(kKinds, ", "));
  Filler filler{.kind = *kind,
                .value = spec.value(),
                .min = spec.min(),
                .max = spec.max(),
                .mean = spec.mean(),
                .deviation = spec.std(),
                .sparse = spec.sparse()};
  if (spec.variance_norm() == proto::FillerParameter::FAN_OUT) filler.fan = Filler::Fan::out;
  if (spec.variance_norm() == proto::FillerParameter::AVERAGE) filler.fan = Filler::Fan::average;
  return filler;
}

const LayerType* find_type(auto&& matches) {
  for (const std::span<const LayerType> family :
       {data_layers(), elementwise_layers(), linear_layers(), loss_layers(), memory_layers(), recurrent_layers(),
        reduction_layers(), shape_layers(), window_layers()}) {
    if (const auto type = std::ranges::find_if(family, matches, &LayerType::name); type != family.end()) return &*type;
  }
  return nullptr;
}

void check_type(const Layer& layer) {
  const std::string& name = layer.spec.type();
  if (layer.type != nullptr) return;
  if (name.empty()) throw InputError("it has no type");
  std::string advice;
  if (const LayerType* similar = find_similar_layer_type(name)) advice = fmt::format("; write \"{}\"", similar->name);
  if (name == "Filter") advice = ": the shapes of its tops depend on the data";
  if (const proto::PythonParameter& python = layer.spec.python_param(); name == "Python") {
    advice = fmt::format(": Convoy cannot run {}.{}", python.module(), python.layer());
  }
  throw InputError("the layer type \"{}\" is not supported{}", name, advice);
}

void check_count(int count, const Count& allowed, std::string_view what) {
  if (count < allowed.least) throw InputError("it needs at least {} {}, but has {}", allowed.least, what, count);
  if (count > allowed.most) throw InputError("it can have at most {} {}, but has {}", allowed.most, what, count);
}

void check_counts(const Layer& layer) {
  const proto::LayerParameter& spec = layer.spec;
  check_count(spec.bottom_size(), layer.type->bottoms, "bottom(s)");
  check_count(spec.top_size(), layer.type->tops, "top(s)");
  const int tops = std::max(spec.top_size(), layer.type->is_loss ? 1 : 0);
  if (!spec.loss_weight().empty() && spec.loss_weight_size() != tops) {
    throw InputError("it has {} loss_weight for {} top(s)", spec.loss_weight_size(), tops);
  }
  if (!spec.propagate_down().empty() && spec.propagate_down_size() != spec.bottom_size()) {
    throw InputError("it has {} propagate_down for {} bottom(s)", spec.propagate_down_size(), spec.bottom_size());
  }
}

void notice_unused(const Layer& layer, Findings& findings) {
  const std::string read = fmt::format(" {} ", layer.type->blocks);
  for (const FieldDescriptor* block : parameter_blocks(layer.spec)) {
    if (read.find(fmt::format(" {} ", block->name())) != std::string::npos) continue;
    findings.notice(layer.location, fmt::format("{} has no effect on a {} layer", block->name(), layer.spec.type()));
  }
  if (layer.spec.param_size() > std::ssize(layer.variables)) {
    findings.notice(layer.location, "a param beyond the layer's own parameters has no effect");
  }
}

}  // namespace

ValueId LayerBuilder::copy(ValueId value) const {
  return add(Reshape{std::vector<int64_t>(graph.shape(value).rank(), 0)}, {value});
}

ValueId LayerBuilder::parameter(size_t index, const Shape& shape, const proto::FillerParameter& filler) const {
  Variable variable = layer.variables.at(index);
  variable.shape = shape;
  variable.filler = to_filler(filler);
  return graph.add_variable(variable);
}

ValueId LayerBuilder::statistic(size_t index, const Shape& shape) const {
  return graph.add_variable({layer.variables.at(index).name, Variable::Role::statistic, shape});
}

const LayerType* find_layer_type(std::string_view name) {
  return find_type([&](std::string_view known) { return known == name; });
}

const LayerType* find_similar_layer_type(std::string_view name) {
  return find_type([&](std::string_view known) { return same_word(known, name); });
}

std::vector<const FieldDescriptor*> parameter_blocks(const google::protobuf::Message& layer) {
  std::vector<const FieldDescriptor*> fields;
  layer.GetReflection()->ListFields(layer, &fields);
  std::erase_if(fields, [](const FieldDescriptor* field) { return !field->name().ends_with("_param"); });
  return fields;
}

void check_layer(const Layer& layer, Findings& findings) {
  try {
    check_type(layer);
    check_counts(layer);
    notice_unused(layer, findings);
    if (layer.type->check != nullptr) layer.type->check(layer, findings);
  } catch (const InputError& error) {
    findings.problem(layer.location, layer.says(error.what()));
  }
}

}  // namespace convoy::caffe
