// VGG-16 (Simonyan and Zisserman, 2015, configuration D), with the layer names of its authors' Caffe model.

#include <fmt/format.h>

#include "graph/zoo/builder.h"
#include "graph/zoo/models.h"

namespace convoy::zoo {
namespace {

ValueId stage(Builder& net, int index, ValueId x, int64_t channels, int convolutions) {
  for (int i = 1; i <= convolutions; ++i) {
    x = net.convolution(fmt::format("conv{}_{}", index, i), x, channels, {.size = 3, .pad = 1});
    x = net.relu(fmt::format("relu{}_{}", index, i), x);
  }
  return net.max_pool(fmt::format("pool{}", index), x, {.size = 2, .stride = 2});
}

Graph build(const ShapeMap& inputs, Phase phase) {
  Builder net(inputs, phase, {.convolution = kHeByInputs, .dense = kSmallNormal});
  ValueId x = stage(net, 1, net.data(), 64, 2);
  x = stage(net, 2, x, 128, 2);
  x = stage(net, 3, x, 256, 3);
  x = stage(net, 4, x, 512, 3);
  x = stage(net, 5, x, 512, 3);
  x = net.dropout("drop6", net.relu("relu6", net.dense("fc6", x, 4096)), 0.5F);
  x = net.dropout("drop7", net.relu("relu7", net.dense("fc7", x, 4096)), 0.5F);
  return net.classify(net.dense("fc8", x, kImageNetClasses));
}

}  // namespace

Model vgg16() {
  return {.name = "vgg16",
          .build = build,
          .sample = {3, 224, 224},
          .transform = standard_pixels(224),
          .batch = 32,
          .recipe = momentum_sgd(0.00125F, 5e-4F)};
}

}  // namespace convoy::zoo
