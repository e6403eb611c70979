#include "graph/zoo/pytorch.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <ranges>

#include "graph/zoo/models.h"
#include "graph/zoo/zoo.h"

namespace convoy::zoo {
namespace {

/// From the name of a layer in a state dict to its name in a built-in net.
using Renaming = std::map<std::string, std::string>;

constexpr std::string_view kCount = ".num_batches_tracked";

Renaming torchvision_alexnet_names() {
  return {{"features.0", "conv1"},  {"features.3", "conv2"}, {"features.6", "conv3"}, {"features.8", "conv4"},
          {"features.10", "conv5"}, {"classifier.1", "fc6"}, {"classifier.4", "fc7"}, {"classifier.6", "fc8"}};
}

/// torchvision's and timm's.
Renaming vgg16_names() {
  Renaming names = {{"classifier.0", "fc6"},   {"classifier.3", "fc7"},   {"classifier.6", "fc8"},
                    {"pre_logits.fc1", "fc6"}, {"pre_logits.fc2", "fc7"}, {"head.fc", "fc8"}};
  // Rectifiers and poolings have numbers too.
  for (int stage = 1, number = 0; stage <= 5; ++stage, ++number) {
    for (int i = 1; i <= (stage <= 2 ? 2 : 3); ++i, number += 2) {
      names[fmt::format("features.{}", number)] = fmt::format("conv{}_{}", stage, i);
    }
  }
  return names;
}

Renaming timm_mobilenet_names() {
  Renaming names = {{"conv_stem", "features.0.0"},
                    {"bn1", "features.0.1"},
                    {"blocks.0.0.conv_dw", "features.1.conv.0.0"},
                    {"blocks.0.0.bn1", "features.1.conv.0.1"},
                    {"blocks.0.0.conv_pw", "features.1.conv.1"},
                    {"blocks.0.0.bn2", "features.1.conv.2"},
                    {"conv_head", "features.18.0"},
                    {"bn2", "features.18.1"},
                    {"classifier", "classifier.1"}};
  const Renaming block = {{"conv_pw", "0.0"}, {"bn1", "0.1"},    {"conv_dw", "1.0"},
                          {"bn2", "1.1"},     {"conv_pwl", "2"}, {"bn3", "3"}};
  for (int stage = 1, number = 2; const int blocks : {2, 3, 4, 3, 3, 1}) {
    for (int i = 0; i < blocks; ++i, ++number) {
      for (const auto& [theirs, ours] : block) {
        names[fmt::format("blocks.{}.{}.{}", stage, i, theirs)] = fmt::format("features.{}.conv.{}", number, ours);
      }
    }
    ++stage;
  }
  return names;
}

/// The one whose layers the net has, if any.
Renaming renaming_for(const ShapeMap& net) {
  const auto is_in_net = [&](const auto& names) { return net.contains(names.second + ".weight"); };
  // The head may have another name.
  for (const Renaming& names : {torchvision_alexnet_names(), vgg16_names(), timm_mobilenet_names()}) {
    if (std::ranges::count_if(names, is_in_net) + 2 >= std::ssize(names)) return names;
  }
  return {};
}

/// Without what DistributedDataParallel and torch.compile put in front.
std::string_view unwrapped(std::string_view name) {
  for (const std::string_view prefix : {"_orig_mod.", "module.", "_orig_mod."}) {
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  }
  return name;
}

}  // namespace

Transform imagenet_pixels() {
  return {
      .mean = Tensor{{3}, {123.675F, 116.28F, 103.53F}}, .color = Color::rgb, .deviation = {58.395F, 57.12F, 57.375F}};
}

bool is_state_dict(const ShapeMap& tensors) {
  return std::ranges::any_of(std::views::keys(tensors), [](const std::string& name) {
    return name.ends_with(kCount) || unwrapped(name) == "features.0.weight" || unwrapped(name) == "conv_stem.weight";
  });
}

Net net_for_state_dict(std::string_view name, Phase phase) {
  Net result = net(name, phase);
  if (name == "alexnet") {
    result.build = [phase](const ShapeMap& inputs) { return build_torchvision_alexnet(inputs, phase); };
    result.feeds[0].columns[0].shape = Shape{3, 224, 224};
  }
  if (Transform& transform = result.feeds[0].transform; transform.color == Color::rgb) {
    transform = imagenet_pixels();
    transform.resize = {Resize::Kind::crop, 224, 224};
  }
  return result;
}

TensorMap from_state_dict(TensorMap tensors, const Graph& net) {
  ShapeMap wanted;
  for (const Variable& variable : net.variables()) wanted[variable.name] = variable.shape;
  const Renaming renaming = renaming_for(wanted);

  TensorMap renamed;
  for (auto& [key, tensor] : tensors) {
    if (key.ends_with(kCount)) continue;
    std::string name(wanted.contains(key) ? key : unwrapped(key));
    const size_t dot = std::min(name.rfind('.'), name.size());
    if (const auto layer = renaming.find(name.substr(0, dot)); layer != renaming.end()) {
      name.replace(0, dot, layer->second);
    }
    // timm writes VGG's dense layers as convolutions.
    const auto shape = wanted.find(name);
    if (shape != wanted.end() && shape->second.rank() == 2 && tensor.shape.rank() > 2) {
      tensor.shape = {tensor.shape[0], tensor.shape.elements(1)};
    }
    renamed[name] = std::move(tensor);
  }
  return renamed;
}

}  // namespace convoy::zoo
