// AlexNet (Krizhevsky, Sutskever and Hinton, 2012) as in Caffe's bvlc_alexnet, with its layer names.

#include "graph/zoo/builder.h"
#include "graph/zoo/models.h"

namespace convoy::zoo {
namespace {

constexpr Kernel kPool{.size = 3, .stride = 2};

Graph build(const ShapeMap& inputs, Phase phase) {
  Builder net(inputs, phase, {.convolution = kHeByInputs, .dense = kSmallNormal});
  ValueId x = net.relu("relu1", net.convolution("conv1", net.data(), 96, {.size = 11, .stride = 4}));
  x = net.max_pool("pool1", net.layer("norm1", kAlexNetLrn, {x}), kPool);
  x = net.relu("relu2", net.convolution("conv2", x, 256, {.size = 5, .pad = 2, .groups = 2}));
  x = net.max_pool("pool2", net.layer("norm2", kAlexNetLrn, {x}), kPool);
  x = net.relu("relu3", net.convolution("conv3", x, 384, {.size = 3, .pad = 1}));
  x = net.relu("relu4", net.convolution("conv4", x, 384, {.size = 3, .pad = 1, .groups = 2}));
  x = net.relu("relu5", net.convolution("conv5", x, 256, {.size = 3, .pad = 1, .groups = 2}));
  x = net.max_pool("pool5", x, kPool);
  x = net.dropout("drop6", net.relu("relu6", net.dense("fc6", x, 4096)), 0.5F);
  x = net.dropout("drop7", net.relu("relu7", net.dense("fc7", x, 4096)), 0.5F);
  return net.classify(net.dense("fc8", x, kImageNetClasses));
}

}  // namespace

// That of Krizhevsky, 2014: narrower, and with neither groups nor LRN.
Graph build_torchvision_alexnet(const ShapeMap& inputs, Phase phase) {
  constexpr Kernel kPoolDown{.size = 3, .stride = 2, .round_up = false};
  Builder net(inputs, phase, {.convolution = kHeByInputs, .dense = kSmallNormal});
  ValueId x = net.relu("relu1", net.convolution("conv1", net.data(), 64, {.size = 11, .stride = 4, .pad = 2}));
  x = net.relu("relu2", net.convolution("conv2", net.max_pool("pool1", x, kPoolDown), 192, {.size = 5, .pad = 2}));
  x = net.relu("relu3", net.convolution("conv3", net.max_pool("pool2", x, kPoolDown), 384, {.size = 3, .pad = 1}));
  x = net.relu("relu4", net.convolution("conv4", x, 256, {.size = 3, .pad = 1}));
  x = net.relu("relu5", net.convolution("conv5", x, 256, {.size = 3, .pad = 1}));
  x = net.relu("relu6", net.dense("fc6", net.dropout("drop5", net.max_pool("pool5", x, kPoolDown), 0.5F), 4096));
  x = net.relu("relu7", net.dense("fc7", net.dropout("drop6", x, 0.5F), 4096));
  return net.classify(net.dense("fc8", x, kImageNetClasses));
}

Model alexnet() {
  return {.name = "alexnet",
          .build = build,
          .sample = {3, 227, 227},
          .transform = standard_pixels(227),
          .batch = 64,
          .recipe = momentum_sgd(0.0025F, 5e-4F)};
}

}  // namespace convoy::zoo
