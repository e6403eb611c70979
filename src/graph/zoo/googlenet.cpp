// GoogLeNet (Szegedy et al., 2015) as in Caffe's bvlc_googlenet, with its layer names but without the auxiliary heads.

#include "graph/ops/concat.h"
#include "graph/zoo/builder.h"
#include "graph/zoo/models.h"

namespace convoy::zoo {
namespace {

constexpr Kernel kPool{.size = 3, .stride = 2};

/// The channels of an inception module's six convolutions.
struct Widths {
  int64_t one;
  int64_t three_reduce;
  int64_t three;
  int64_t five_reduce;
  int64_t five;
  int64_t pool_projection;
};

/// A convolution that keeps the size of its input, and its ReLU.
ValueId unit(Builder& net, const std::string& module, const std::string& name, ValueId x, int64_t outputs,
             int64_t size) {
  x = net.convolution(module + "/" + name, x, outputs, {.size = size, .pad = size / 2});
  return net.relu(module + "/relu_" + name, x);
}

ValueId inception(Builder& net, const std::string& name, ValueId x, const Widths& widths) {
  const ValueId one = unit(net, name, "1x1", x, widths.one, 1);
  ValueId three = unit(net, name, "3x3_reduce", x, widths.three_reduce, 1);
  three = unit(net, name, "3x3", three, widths.three, 3);
  ValueId five = unit(net, name, "5x5_reduce", x, widths.five_reduce, 1);
  five = unit(net, name, "5x5", five, widths.five, 5);
  ValueId pool = net.max_pool(name + "/pool", x, {.size = 3, .pad = 1});
  pool = unit(net, name, "pool_proj", pool, widths.pool_projection, 1);
  return net.layer(name + "/output", Concat{}, {one, three, five, pool});
}

Graph build(const ShapeMap& inputs, Phase phase) {
  Builder net(inputs, phase, {.convolution = kHeByInputs, .dense = kSmallNormal});
  ValueId x = net.convolution("conv1/7x7_s2", net.data(), 64, {.size = 7, .stride = 2, .pad = 3});
  x = net.max_pool("pool1/3x3_s2", net.relu("conv1/relu_7x7", x), kPool);
  x = net.layer("pool1/norm1", kAlexNetLrn, {x});
  x = unit(net, "conv2", "3x3_reduce", x, 64, 1);
  x = unit(net, "conv2", "3x3", x, 192, 3);
  x = net.layer("conv2/norm2", kAlexNetLrn, {x});
  x = net.max_pool("pool2/3x3_s2", x, kPool);
  x = inception(net, "inception_3a", x, {64, 96, 128, 16, 32, 32});
  x = inception(net, "inception_3b", x, {128, 128, 192, 32, 96, 64});
  x = net.max_pool("pool3/3x3_s2", x, kPool);
  x = inception(net, "inception_4a", x, {192, 96, 208, 16, 48, 64});
  x = inception(net, "inception_4b", x, {160, 112, 224, 24, 64, 64});
  x = inception(net, "inception_4c", x, {128, 128, 256, 24, 64, 64});
  x = inception(net, "inception_4d", x, {112, 144, 288, 32, 64, 64});
  x = inception(net, "inception_4e", x, {256, 160, 320, 32, 128, 128});
  x = net.max_pool("pool4/3x3_s2", x, kPool);
  x = inception(net, "inception_5a", x, {256, 160, 320, 32, 128, 128});
  x = inception(net, "inception_5b", x, {384, 192, 384, 48, 128, 128});
  x = net.dropout("pool5/drop_7x7_s1", net.global_average_pool("pool5/7x7_s1", x), 0.4F);
  return net.classify(net.dense("loss3/classifier", x, kImageNetClasses));
}

}  // namespace

Model googlenet() {
  return {.name = "googlenet",
          .build = build,
          .sample = {3, 224, 224},
          .transform = standard_pixels(224),
          .batch = 32,
          .recipe = momentum_sgd(0.00125F, 2e-4F)};
}

}  // namespace convoy::zoo
