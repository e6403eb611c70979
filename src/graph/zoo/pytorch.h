#pragma once

#include <string_view>

#include "graph/net.h"

// The weights that torchvision and timm publish.

namespace convoy::zoo {

/// RGB, less ImageNet's mean and over its deviation, for values from 0 to 255.
Transform imagenet_pixels();

/// Whether these tensors are a state dict: they count a BatchNorm's batches, or have the names of AlexNet's or VGG's.
bool is_state_dict(const ShapeMap& tensors);

/// A built-in net as a state dict needs it: with imagenet_pixels() for photographs, and with torchvision's AlexNet,
/// whose layers are not Caffe's.
Net net_for_state_dict(std::string_view name, Phase phase);

/// Gives a state dict's tensors the names and shapes that they have in the net, and drops its counts of batches.
TensorMap from_state_dict(TensorMap tensors, const Graph& net);

}  // namespace convoy::zoo
