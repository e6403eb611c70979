#pragma once

#include <cstdint>
#include <string_view>

#include "graph/net.h"
#include "graph/recipe.h"

namespace convoy::zoo {

/// All that there is to say about one built-in net.
struct Model {
  std::string_view name;
  Graph (*build)(const ShapeMap& inputs, Phase phase) = nullptr;
  Shape sample;  ///< What the net was designed for.
  Shape label;   ///< Of one sample; a class is a scalar.
  Transform transform;
  int64_t batch = 1;
  Recipe recipe;  ///< Its rate suits a global batch of `batch`.
};

inline constexpr int64_t kImageNetClasses = 1000;

/// Brings photographs with values from 0 to 255 to a mean near 0 and a deviation near 1, whatever their channels. Image
/// files become RGB squares of this side.
Transform standard_pixels(int64_t side);

/// SGD with momentum 0.9, and a rate that falls linearly to zero: a schedule that suits a run of any length.
Recipe momentum_sgd(float rate, float weight_decay);

Model lenet();
Model alexnet();
Graph build_torchvision_alexnet(const ShapeMap& inputs, Phase phase);
Model googlenet();
Model vgg16();
Model resnet18();
Model resnet50();
Model mobilenet_v2();
Model cosmoflow();
Model cosmoflow_sc18();

}  // namespace convoy::zoo
