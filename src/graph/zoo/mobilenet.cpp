// MobileNetV2 (Sandler et al., 2018) as in torchvision, with its names for the variables.

#include <fmt/format.h>

#include <array>

#include "graph/ops/activation.h"
#include "graph/ops/elementwise.h"
#include "graph/zoo/builder.h"
#include "graph/zoo/models.h"

namespace convoy::zoo {
namespace {

constexpr Activation kRelu6{.kind = Activation::Kind::clip, .low = 0, .high = 6};

struct Stage {
  int64_t expansion;
  int64_t channels;
  int blocks;
  int64_t stride;  ///< Of the first block.
};

constexpr auto kStages = std::to_array<Stage>(
    {{1, 16, 1, 1}, {6, 24, 2, 2}, {6, 32, 3, 2}, {6, 64, 4, 2}, {6, 96, 3, 1}, {6, 160, 3, 2}, {6, 320, 1, 1}});

/// A convolution, batch normalization and ReLU6.
ValueId unit(Builder& net, const std::string& name, ValueId x, int64_t outputs, Kernel kernel) {
  kernel.bias = false;
  x = net.batch_norm(name + ".1", net.convolution(name + ".0", x, outputs, kernel));
  return net.layer(name + ".2", kRelu6, {x});
}

ValueId inverted_residual(Builder& net, const std::string& name, ValueId x, const Stage& stage, int64_t stride) {
  int layers = 0;
  const auto next_name = [&] { return fmt::format("{}.conv.{}", name, layers++); };
  const int64_t wide = net.channels(x) * stage.expansion;
  ValueId y = stage.expansion == 1 ? x : unit(net, next_name(), x, wide, {.size = 1});
  y = unit(net, next_name(), y, wide, {.size = 3, .stride = stride, .pad = 1, .groups = wide});
  y = net.convolution(next_name(), y, stage.channels, {.size = 1, .bias = false});
  y = net.batch_norm(next_name(), y);
  return stride == 1 && net.channels(x) == stage.channels ? net.layer(name + ".add", Sum{}, {y, x}) : y;
}

Graph build(const ShapeMap& inputs, Phase phase) {
  Builder net(inputs, phase, {.convolution = kHeByOutputs, .dense = kSmallNormal});
  int features = 0;
  const auto next_name = [&] { return fmt::format("features.{}", features++); };
  ValueId x = unit(net, next_name(), net.data(), 32, {.size = 3, .stride = 2, .pad = 1});
  for (const Stage& stage : kStages) {
    for (int i = 0; i < stage.blocks; ++i) x = inverted_residual(net, next_name(), x, stage, i == 0 ? stage.stride : 1);
  }
  x = unit(net, next_name(), x, 1280, {.size = 1});
  x = net.dropout("classifier.0", net.global_average_pool("avgpool", x), 0.2F);
  return net.classify(net.dense("classifier.1", x, kImageNetClasses));
}

}  // namespace

Model mobilenet_v2() {
  return {.name = "mobilenet-v2",
          .build = build,
          .sample = {3, 224, 224},
          .transform = standard_pixels(224),
          .batch = 32,
          .recipe = momentum_sgd(0.005F, 4e-5F)};
}

}  // namespace convoy::zoo
