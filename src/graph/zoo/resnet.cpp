// Residual nets (He et al., 2016) as in torchvision, with its names for the variables.

#include <fmt/format.h>

#include <array>

#include "graph/ops/elementwise.h"
#include "graph/zoo/builder.h"
#include "graph/zoo/models.h"

namespace convoy::zoo {
namespace {

/// The layers of a block that the shortcut goes around.
using Branch = ValueId (*)(Builder& net, const std::string& block, ValueId x, int64_t width, int64_t stride);

/// The convolution and the batch normalization with this number in their block.
ValueId unit(Builder& net, const std::string& block, int number, ValueId x, int64_t outputs, int64_t size,
             int64_t stride = 1) {
  const Kernel kernel{.size = size, .stride = stride, .pad = size / 2, .bias = false};
  x = net.convolution(fmt::format("{}conv{}", block, number), x, outputs, kernel);
  return net.batch_norm(fmt::format("{}bn{}", block, number), x);
}

ValueId basic(Builder& net, const std::string& block, ValueId x, int64_t width, int64_t stride) {
  x = net.relu(block + "relu1", unit(net, block, 1, x, width, 3, stride));
  return unit(net, block, 2, x, width, 3);
}

/// Version 1.5: the stride is the 3×3 convolution's.
ValueId bottleneck(Builder& net, const std::string& block, ValueId x, int64_t width, int64_t stride) {
  x = net.relu(block + "relu1", unit(net, block, 1, x, width, 1));
  x = net.relu(block + "relu2", unit(net, block, 2, x, width, 3, stride));
  return unit(net, block, 3, x, 4 * width, 1);
}

ValueId residual(Builder& net, const std::string& block, Branch branch, ValueId x, int64_t width, int64_t stride) {
  const ValueId y = branch(net, block, x, width, stride);
  if (stride != 1 || net.channels(x) != net.channels(y)) {
    x = net.convolution(block + "downsample.0", x, net.channels(y), {.stride = stride, .bias = false});
    x = net.batch_norm(block + "downsample.1", x);
  }
  return net.relu(block + "relu", net.layer(block + "add", Sum{}, {y, x}));
}

Graph build(const ShapeMap& inputs, Phase phase, Branch branch, const std::array<int, 4>& blocks) {
  Builder net(inputs, phase, {.convolution = kHeByOutputs, .dense = kSmallNormal});
  ValueId x = net.relu("relu", unit(net, "", 1, net.data(), 64, 7, 2));
  x = net.max_pool("maxpool", x, {.size = 3, .stride = 2, .pad = 1, .round_up = false});
  for (size_t stage = 0; stage < blocks.size(); ++stage) {
    for (int i = 0; i < blocks[stage]; ++i) {
      const int64_t stride = stage > 0 && i == 0 ? 2 : 1;
      x = residual(net, fmt::format("layer{}.{}.", stage + 1, i), branch, x, int64_t{64} << stage, stride);
    }
  }
  return net.classify(net.dense("fc", net.global_average_pool("avgpool", x), kImageNetClasses));
}

Graph build18(const ShapeMap& inputs, Phase phase) { return build(inputs, phase, basic, {2, 2, 2, 2}); }
Graph build50(const ShapeMap& inputs, Phase phase) { return build(inputs, phase, bottleneck, {3, 4, 6, 3}); }

}  // namespace

Model resnet18() {
  return {.name = "resnet18",
          .build = build18,
          .sample = {3, 224, 224},
          .transform = standard_pixels(224),
          .batch = 32,
          .recipe = momentum_sgd(0.0125F, 1e-4F)};
}

Model resnet50() {
  Model model = resnet18();
  model.name = "resnet50";
  model.build = build50;
  return model;
}

}  // namespace convoy::zoo
