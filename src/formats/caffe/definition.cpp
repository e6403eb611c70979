#include "formats/caffe/definition.h"

#include "formats/caffe/layers/layer_type.h"
#include "formats/caffe/v0_layers.h"

namespace convoy::caffe {
namespace {

using google::protobuf::FieldDescriptor;

proto::ParamSpec& param_at(proto::LayerParameter& spec, int index) {
  while (spec.param_size() <= index) spec.add_param();
  return *spec.mutable_param(index);
}

std::string upgrade_type(const proto::V1LayerParameter& old) {
  if (old.type() == proto::V1LayerParameter::SOFTMAX_LOSS) return "SoftmaxWithLoss";
  if (old.type() == proto::V1LayerParameter::WINDOW_DATA) return "WindowData";
  const std::string name(proto::V1LayerParameter::LayerType_Name(old.type()));
  const LayerType* type = find_similar_layer_type(name);
  return type != nullptr ? std::string(type->name) : name;
}

proto::LayerParameter upgrade(const proto::V1LayerParameter& old) {
  proto::LayerParameter spec;
  spec.set_name(old.name());
  if (old.has_type()) spec.set_type(upgrade_type(old));
  *spec.mutable_bottom() = old.bottom();
  *spec.mutable_top() = old.top();
  *spec.mutable_include() = old.include();
  *spec.mutable_exclude() = old.exclude();
  *spec.mutable_loss_weight() = old.loss_weight();
  for (int i = 0; i < old.param_size(); ++i) param_at(spec, i).set_name(old.param(i));
  set_multipliers(spec, old.blobs_lr(), old.weight_decay());

  for (const FieldDescriptor* block : parameter_blocks(old)) {
    const FieldDescriptor* same = proto::LayerParameter::descriptor()->FindFieldByName(block->name());
    proto::LayerParameter::GetReflection()
        ->MutableMessage(&spec, same)
        ->CopyFrom(proto::V1LayerParameter::GetReflection()->GetMessage(old, block));
  }
  return spec;
}

void upgrade_transform(proto::LayerParameter& spec, const auto& data) {
  if (data.has_scale()) spec.mutable_transform_param()->set_scale(data.scale());
  if (data.has_mean_file()) spec.mutable_transform_param()->set_mean_file(data.mean_file());
  if (data.has_crop_size()) spec.mutable_transform_param()->set_crop_size(data.crop_size());
  if (data.has_mirror()) spec.mutable_transform_param()->set_mirror(data.mirror());
}

/// The top-level `input` fields as a layer.
Layer upgrade_inputs(const proto::NetParameter& net, const Prototxt& text, Findings& findings) {
  Layer layer{.location = text.where(net, "input")};
  layer.spec.set_name("input");
  layer.spec.set_type("Input");
  *layer.spec.mutable_top() = net.input();
  auto& shapes = *layer.spec.mutable_input_param()->mutable_shape();
  shapes = net.input_shape();
  if (net.input_dim().empty()) return layer;

  const Location where = text.where(net, "input_dim");
  if (!shapes.empty()) {
    findings.problem(where, "give input_shape or input_dim, not both");
  } else if (const int rank = net.input_dim_size() / net.input_size();
             rank < 4 || net.input_dim_size() % net.input_size() != 0) {
    findings.problem(where, fmt::format("each input needs four input_dim, but there are {} for {}; input_shape takes "
                                        "any number of axes",
                                        net.input_dim_size(), net.input_size()));
  } else {  // The 3-D forks write five.
    for (int i = 0; i < net.input_dim_size(); ++i) {
      if (i % rank == 0) shapes.Add();
      shapes.rbegin()->add_dim(net.input_dim(i));
    }
  }
  return layer;
}

/// Gives a layer its type, and notes the fields in its text that mean nothing here.
void identify(Layer& layer, std::span<const UnknownField> unknown_fields, Findings& findings) {
  proto::LayerParameter& spec = layer.spec;
  layer.type = find_layer_type(spec.type());
  const bool is_foreign_data = layer.type == nullptr && spec.bottom().empty() && !spec.top().empty() &&
                               !spec.type().empty() && find_similar_layer_type(spec.type()) == nullptr;
  if (is_foreign_data) layer.type = &foreign_data_layer();
  for (const UnknownField& field : unknown_fields) {
    is_foreign_data ? findings.notice(field.location, field.name + " has no effect") : field.refuse(findings);
  }
}

}  // namespace

void set_multipliers(proto::LayerParameter& spec, std::span<const float> rates, std::span<const float> decays) {
  for (int i = 0; i < std::ssize(rates); ++i) param_at(spec, i).set_lr_mult(rates[i]);
  for (int i = 0; i < std::ssize(decays); ++i) param_at(spec, i).set_decay_mult(decays[i]);
}

Definition define(const proto::NetParameter& net, const Prototxt& text, Findings& findings) {
  Definition definition{.name = net.name(), .location = text.where(net), .state = net.state()};
  if (net.layer_size() + net.layers_size() > Definition::kMaxLayers) {
    findings.fail(definition.location, fmt::format("the net is beyond the limit of {} layers", Definition::kMaxLayers));
  }
  if (!net.layer().empty() && !net.layers().empty()) {
    findings.fail(text.where(net.layers(0)), "the net mixes `layer` with the older `layers`; use one form throughout");
  }

  std::vector<Layer>& layers = definition.layers;
  if (!net.input().empty()) {
    identify(layers.emplace_back(upgrade_inputs(net, text, findings)), {}, findings);
  } else if (!net.input_dim().empty() || !net.input_shape().empty()) {
    findings.notice(definition.location, "input_dim and input_shape have no effect without an input");
  }
  for (const proto::LayerParameter& spec : net.layer()) {
    identify(layers.emplace_back(spec, text.where(spec)), text.unknown_fields(spec), findings);
  }
  for (const proto::V1LayerParameter& old : net.layers()) {
    Layer& layer = layers.emplace_back(upgrade(old), text.where(old));
    if (old.has_layer()) upgrade_v0(old.layer(), layer, findings);
    identify(layer, text.unknown_fields(old), findings);
  }
  if (!net.layers().empty()) merge_padding(layers, findings);

  for (Layer& layer : layers) {
    upgrade_transform(layer.spec, layer.spec.data_param());
    upgrade_transform(layer.spec, layer.spec.image_data_param());
    upgrade_transform(layer.spec, layer.spec.window_data_param());
    if (layer.spec.name().empty()) layer.spec.set_name(layer.spec.top().empty() ? "unnamed" : layer.spec.top(0));
    if (!layer.spec.include().empty() && !layer.spec.exclude().empty()) {
      findings.problem(layer.location, layer.says("give include rules or exclude rules, not both"));
    }
  }
  return definition;
}

Definition read_definition(const std::filesystem::path& file, Findings& findings) {
  proto::NetParameter net;
  Prototxt text(findings);
  text.read(file, FileKind::net, net);
  return define(net, text, findings);
}

}  // namespace convoy::caffe
