#include "formats/caffe/weights.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <optional>
#include <set>
#include <span>

#include "core/error.h"
#include "core/words.h"
#include "formats/caffe/blobs.h"
#include "formats/caffe/stored_layers.h"

namespace convoy::caffe {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kDatasetRoot = "data/";

/// A layer as a file has it. HDF5 leaves out the blobs that the layer shares with an earlier one.
struct SavedLayer {
  std::string name;
  std::map<size_t, Tensor> blobs;
};

void load_layer(const StoredLayer& layer, SavedLayer& saved, const std::set<const Variable*>& shared,
                TensorMap& variables) {
  const auto expect = [&](bool agrees) {
    if (!agrees)
      throw InputError("it has {} blobs in the file, but {} in the net", saved.blobs.size(), layer.blobs.size());
  };
  expect(saved.blobs.rbegin()->first < layer.blobs.size());
  for (size_t i = 0; i < layer.blobs.size(); ++i) expect(saved.blobs.contains(i) || shared.contains(layer.blobs[i]));

  for (auto& [i, tensor] : saved.blobs) {
    const Variable* variable = layer.blobs[i];
    const Shape wanted = variable != nullptr ? variable->shape : Shape{1};
    if (!same_but_for_leading_ones(tensor.shape, wanted)) {
      throw InputError("blob {} has shape {} in the file, but {} in the net; rename the layer to start it afresh", i,
                       tensor.shape, wanted);
    }
    if (variable != nullptr) {
      variables[variable->name] = {wanted, std::move(tensor.values)};
      continue;
    }
    const float count = tensor.values[0];
    for (size_t sums = 0; sums < i; ++sums) {
      for (float& sum : variables.at(layer.blobs[sums]->name).values) sum = count != 0 ? sum / count : 0;
    }
  }
}

std::string first_few(const std::vector<std::string>& names) {
  constexpr size_t kShown = 5;
  if (names.empty()) return "none";
  const std::span shown(names.data(), std::min(names.size(), kShown));
  return fmt::format("{}{}", fmt::join(shown, ", "), names.size() > kShown ? ", ..." : "");
}

/// The layers that have blobs, in the file's order.
std::vector<SavedLayer> take_layers(proto::Model& model, const fs::path& file) {
  std::vector<SavedLayer> layers;
  DistinctNames names;
  const auto add = [&](auto& layer) {
    if (layer.blobs().empty()) return;
    SavedLayer& saved = layers.emplace_back(names.take(layer.name()));
    in_context(format_as(Origin{saved.name, file.string()}), [&] {
      for (proto::BlobProto& blob : *layer.mutable_blobs()) saved.blobs.emplace(saved.blobs.size(), take_tensor(blob));
    });
  };
  std::ranges::for_each(*model.mutable_layer(), add);
  for (proto::Model::V1Layer& old : *model.mutable_layers()) old.has_layer() ? add(*old.mutable_layer()) : add(old);
  return layers;
}

/// The variables that several layers use.
std::set<const Variable*> shared_variables(const std::vector<StoredLayer>& layers) {
  std::set<const Variable*> seen;
  std::set<const Variable*> shared;
  for (const StoredLayer& layer : layers) {
    for (const Variable* blob : layer.blobs) {
      if (blob != nullptr && !seen.insert(blob).second) shared.insert(blob);
    }
  }
  return shared;
}

Weights match(std::vector<SavedLayer> saved, const Graph& graph, const fs::path& file) {
  const std::vector<StoredLayer> wanted = stored_layers(graph);
  const std::set<const Variable*> shared = shared_variables(wanted);
  std::map<std::string, const StoredLayer*> by_name;
  for (const StoredLayer& layer : wanted) by_name[layer.name] = &layer;

  Weights weights;
  for (SavedLayer& given : saved) {
    if (const auto layer = by_name.find(given.name); layer != by_name.end()) {
      in_context(format_as(Origin{given.name, file.string()}),
                 [&] { load_layer(*layer->second, given, shared, weights.variables); });
    } else {
      weights.skipped.push_back(given.name);
    }
  }
  for (const StoredLayer& layer : wanted) {
    const bool is_loaded = std::ranges::all_of(
        layer.blobs, [&](const Variable* blob) { return blob == nullptr || weights.variables.contains(blob->name); });
    (is_loaded ? weights.loaded : weights.fresh).push_back(layer.name);
  }
  if (weights.variables.empty()) {
    throw InputError("{}: none of its layers with weights ({}) is among the net's ({})", file.string(),
                     first_few(weights.skipped), first_few(weights.fresh));
  }
  return weights;
}

}  // namespace

Weights read_weights(const fs::path& file, const Graph& graph) {
  proto::Model model;
  read_message(file, ".caffemodel", model);
  return match(take_layers(model, file), graph, file);
}

Weights weights_from_datasets(TensorMap datasets, const Graph& graph, const fs::path& file) {
  std::vector<SavedLayer> layers;
  std::map<std::string, size_t> places;
  for (auto& [path, tensor] : datasets) {
    const size_t slash = path.rfind('/');
    if (!path.starts_with(kDatasetRoot) || slash <= kDatasetRoot.size()) continue;
    const std::optional<size_t> index = as_number<size_t>(path.substr(slash + 1));
    if (!index) continue;
    const std::string name = path.substr(kDatasetRoot.size(), slash - kDatasetRoot.size());
    const auto [place, is_new] = places.emplace(name, layers.size());
    if (is_new) layers.push_back({name});
    layers[place->second].blobs[*index] = std::move(tensor);
  }
  if (layers.empty())
    throw InputError("{}: it is HDF5, but not Caffe's weights, which lie under /data/LAYER/0", file.string());
  return match(std::move(layers), graph, file);
}

TensorMap weights_to_datasets(const Graph& graph, const TensorMap& variables) {
  TensorMap datasets;
  for (const StoredLayer& layer : stored_layers(graph)) {
    for (int i = 0; const Variable* blob : layer.blobs) {
      datasets[fmt::format("{}{}/{}", kDatasetRoot, layer.name, i++)] =
          blob != nullptr ? variables.at(blob->name) : Tensor::filled({1}, 1);
    }
  }
  return datasets;
}

bool has_hdf5_names(const Graph& graph) {
  return std::ranges::none_of(stored_layers(graph), [](const StoredLayer& layer) {
    return layer.name.empty() || layer.name == "." || layer.name.find('/') != std::string::npos;
  });
}

std::string write_weights(const Graph& graph, const TensorMap& variables) {
  constexpr size_t kMostOverhead = 1024;  // Of a blob's tags, lengths and shape.
  const std::vector<StoredLayer> layers = stored_layers(graph);
  size_t size = 0;
  for (const StoredLayer& layer : layers) {
    size += layer.name.size() + layer.blobs.size() * kMostOverhead;
    for (const Variable* blob : layer.blobs) size += blob != nullptr ? blob->shape.elements() * sizeof(float) : 0;
  }
  if (size > kMaxFileBytes) throw InputError("its {} MiB of weights are beyond the 2 GiB of a .caffemodel", size >> 20);

  // Messages that are joined merge, so only one layer's weights need be copied at a time.
  std::string bytes;
  bytes.reserve(size);
  const Tensor one = Tensor::filled({1}, 1);
  for (const StoredLayer& layer : layers) {
    proto::Model model;
    proto::Model::Layer& stored = *model.add_layer();
    stored.set_name(layer.name);
    stored.set_type(layer.type);
    for (const Variable* blob : layer.blobs)
      store(blob != nullptr ? variables.at(blob->name) : one, *stored.add_blobs());
    if (!model.AppendToString(&bytes)) throw RunError("layer \"{}\" could not be serialized", layer.name);
  }
  return bytes;
}

}  // namespace convoy::caffe
