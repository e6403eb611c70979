// LeNet as in Caffe's MNIST example, with its layer names and its solver.

#include "graph/zoo/builder.h"
#include "graph/zoo/models.h"

namespace convoy::zoo {
namespace {

Graph build(const ShapeMap& inputs, Phase phase) {
  const Filler xavier{.kind = Filler::Kind::xavier};
  Builder net(inputs, phase, {.convolution = xavier, .dense = xavier});
  ValueId x = net.convolution("conv1", net.data(), 20, {.size = 5});
  x = net.max_pool("pool1", x, {.size = 2, .stride = 2});
  x = net.convolution("conv2", x, 50, {.size = 5});
  x = net.max_pool("pool2", x, {.size = 2, .stride = 2});
  x = net.relu("relu1", net.dense("ip1", x, 500));
  return net.classify(net.dense("ip2", x, 10));
}

}  // namespace

Model lenet() {
  return {.name = "lenet",
          .build = build,
          .sample = {1, 28, 28},
          .transform = {.scale = 1 / 256.0F, .color = Color::grey},
          .batch = 64,
          .recipe = {.optimizer = {.momentum = 0.9F},
                     .schedule = {.policy = Schedule::Policy::inv, .base = 0.01F, .gamma = 1e-4F, .power = 0.75F},
                     .weight_decay = 5e-4F}};
}

}  // namespace convoy::zoo
