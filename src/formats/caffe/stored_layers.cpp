#include "formats/caffe/stored_layers.h"

#include <fmt/format.h>

#include "graph/ops/batch_norm.h"
#include "graph/ops/reshape.h"
#include "graph/ops/scale.h"

namespace convoy::caffe {

std::string DistinctNames::take(const std::string& name) {
  std::string distinct = name;
  while (!taken_.insert(distinct).second) distinct = fmt::format("{}#{}", name, ++repeats_[name] + 1);
  return distinct;
}

std::vector<StoredLayer> stored_layers(const Graph& graph) {
  std::vector<StoredLayer> layers;
  DistinctNames names;
  for (const Node& node : graph.nodes()) {
    const auto variable = [&](size_t i) {
      return i < node.inputs.size() && node.inputs[i] ? graph.variable(node.inputs[i]) : nullptr;
    };
    const auto add = [&](std::string_view suffix, std::string_view type, size_t first_input) {
      std::vector<const Variable*> blobs;
      for (size_t i = first_input; i < node.inputs.size(); ++i) {
        if (variable(i) != nullptr) blobs.push_back(variable(i));
      }
      if (blobs.empty()) return;
      layers.push_back({names.take(node.origin.layer + std::string(suffix)), std::string(type), &node, blobs});
    };

    if (node.op.as<BatchNorm>() != nullptr) {
      layers.push_back({names.take(node.origin.layer),
                        "BatchNorm",
                        &node,
                        {variable(BatchNorm::kMean), variable(BatchNorm::kVariance), variable(BatchNorm::kCount)}});
      add("_scale", variable(BatchNorm::kScale) != nullptr ? "Scale" : "Bias", BatchNorm::kScale);
    } else if (node.op.as<Scale>() != nullptr) {
      add("", node.inputs[1] ? "Scale" : "Bias", 1);
    } else {
      add("", node.op.as<Reshape>() != nullptr ? "Parameter" : node.op.name(), 0);
    }
  }
  return layers;
}

}  // namespace convoy::caffe
