#include "formats/caffe/v0_layers.h"

#include <google/protobuf/text_format.h>

#include <algorithm>
#include <array>
#include <map>

#include "formats/caffe/layers/layer_type.h"

namespace convoy::caffe {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::TextFormat;

constexpr std::string_view kPadding = "padding";

/// Of types and of fields, where more than the case and the underscores has changed.
std::string todays_name(std::string_view old) {
  constexpr auto kRenamed = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"batchsize", "batch_size"},
      {"biasterm", "bias_term"},
      {"conv", "Convolution"},
      {"cropsize", "crop_size"},
      {"images", "ImageData"},
      {"kernelsize", "kernel_size"},
      {"meanfile", "mean_file"},
      {"pool", "Pooling"},
      {"shuffle_images", "shuffle"},
      {"softmax_loss", "SoftmaxWithLoss"},
      {"window_data", "WindowData"},
  });
  const auto* renamed = std::ranges::find(kRenamed, old, [](const auto& names) { return names.first; });
  return std::string(renamed != kRenamed.end() ? renamed->second : old);
}

/// Copies a field to the one of today's name in the first block that the layer reads. False if there is none.
bool move_to_block(const proto::V0LayerParameter& old, const FieldDescriptor& field, const LayerType& type,
                   proto::LayerParameter& spec) {
  const std::string_view block_name = type.blocks.substr(0, type.blocks.find(' '));
  const FieldDescriptor* block = proto::LayerParameter::descriptor()->FindFieldByName(block_name);
  const std::string name = field.name() == "pool" ? "pool" : todays_name(field.name());
  if (block == nullptr || block->message_type()->FindFieldByName(name) == nullptr) return false;
  std::string value;
  TextFormat::PrintFieldValueToString(old, &field, -1, &value);
  if (field.message_type() != nullptr) value = "{" + value + "}";
  return TextFormat::MergeFromString(name + ": " + value,
                                     proto::LayerParameter::GetReflection()->MutableMessage(&spec, block));
}

}  // namespace

void upgrade_v0(const proto::V0LayerParameter& old, Layer& layer, Findings& findings) {
  proto::LayerParameter& spec = layer.spec;
  const LayerType* type = find_similar_layer_type(todays_name(old.type()));
  spec.set_name(old.name());
  spec.set_type(type != nullptr ? std::string(type->name) : todays_name(old.type()));
  set_multipliers(spec, old.blobs_lr(), old.weight_decay());
  if (old.type() == kPadding) spec.mutable_convolution_param()->add_pad(old.pad());
  if (type == nullptr) return;

  std::vector<const FieldDescriptor*> fields;
  proto::V0LayerParameter::GetReflection()->ListFields(old, &fields);
  for (const FieldDescriptor* field : fields) {
    if (field->is_repeated() || field->name() == "name" || field->name() == "type") continue;
    if (move_to_block(old, *field, *type, spec)) continue;
    findings.notice(layer.location, fmt::format("{} has no effect on a {} layer", field->name(), old.type()));
  }
}

void merge_padding(std::vector<Layer>& layers, Findings& findings) {
  const auto pads = [](const Layer& layer) {
    const proto::LayerParameter& spec = layer.spec;
    return spec.type() == kPadding && spec.bottom_size() == 1 && spec.top_size() == 1 && spec.has_convolution_param();
  };
  std::map<std::string, const proto::LayerParameter*> padded;
  for (Layer& layer : layers) {
    proto::LayerParameter& spec = layer.spec;
    for (std::string& bottom : *spec.mutable_bottom()) {
      const auto found = padded.find(bottom);
      if (found == padded.end()) continue;
      const auto& pad = found->second->convolution_param().pad();
      bottom = found->second->bottom(0);
      if (spec.type() == "Convolution") {
        *spec.mutable_convolution_param()->mutable_pad() = pad;
      } else if (spec.type() == "Pooling") {
        *spec.mutable_pooling_param()->mutable_pad() = pad;
      } else {
        findings.problem(layer.location, layer.says("only a convolution or a pooling can follow a padding layer"));
      }
    }
    for (const std::string& top : spec.top()) padded.erase(top);
    if (pads(layer)) padded[spec.top(0)] = &spec;
  }
  std::erase_if(layers, pads);
}

}  // namespace convoy::caffe
