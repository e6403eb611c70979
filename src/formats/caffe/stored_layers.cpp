#include "formats/caffe/stored_layers.h"

#include <fmt/format.h>

#include "formats/caffe/folding.h"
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
  const Graph folded = fold_layers(graph);
  for (const Node& node : folded.nodes()) {
    const int64_t place = &node - folded.nodes().data();
    const auto variable = [&](size_t i) {
      const int index = i < node.inputs.size() && node.inputs[i] ? folded[node.inputs[i]].variable : -1;
      return index >= 0 ? &graph.variables()[index] : nullptr;
    };
    const auto add = [&](std::string_view suffix, std::string_view type, size_t first_input) {
      std::vector<const Variable*> blobs;
      for (size_t i = first_input; i < node.inputs.size(); ++i) {
        if (variable(i) != nullptr) blobs.push_back(variable(i));
      }
      if (blobs.empty()) return;
      layers.push_back({names.take(node.origin.layer + std::string(suffix)), std::string(type), place, blobs});
    };

    if (node.op.as<BatchNorm>() != nullptr) {
      layers.push_back({names.take(node.origin.layer),
                        "BatchNorm",
                        place,
                        {variable(BatchNorm::kMean), variable(BatchNorm::kVariance), variable(BatchNorm::kCount)}});
      add("_scale", variable(BatchNorm::kScale) != nullptr ? "Scale" : "Bias", BatchNorm::kScale);
    } else if (node.op.as<Scale>() != nullptr) {
      add("", node.inputs[1] ? "Scale" : "Bias", 1);
    } else if (const auto* layer = node.op.as<FoldedLayer>()) {
      add("", layer->layer.type, 0);
    } else {
      add("", node.op.as<Reshape>() != nullptr ? "Parameter" : node.op.name(), 0);
    }
  }
  return layers;
}

}  // namespace convoy::caffe
