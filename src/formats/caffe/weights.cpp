#include "formats/caffe/weights.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <limits>
#include <span>

#include "core/error.h"
#include "formats/caffe/caffemodel.pb.h"
#include "formats/caffe/files.h"
#include "formats/caffe/mean.h"
#include "formats/caffe/stored_layers.h"

namespace convoy::caffe {
namespace {

namespace fs = std::filesystem;
using Blobs = google::protobuf::RepeatedPtrField<proto::BlobProto>;

/// Protobuf's limit.
constexpr size_t kMaxFileBytes = std::numeric_limits<int32_t>::max();

void read_message(const fs::path& file, std::string_view kind, google::protobuf::Message& message) {
  std::ifstream stream = open_file(file);
  if (fs::file_size(file) > kMaxFileBytes) throw InputError("{}: it is beyond the limit of 2 GiB", file.string());
  if (message.ParseFromIstream(&stream)) return;

  std::string start(32, '\0');
  open_file(file).read(start.data(), std::ssize(start));
  std::string_view cause = "or it is cut short or damaged";
  if (start.starts_with("\x89HDF")) cause = "but HDF5, which is not supported here";
  if (start.starts_with("version https://git-lfs")) cause = "but a Git LFS pointer to one; `git lfs pull` fetches it";
  throw InputError("{}: it is not a {} file, {}", file.string(), kind, cause);
}

/// Takes the blob's memory away, so that only one blob of a large file is ever held twice.
Tensor take_tensor(proto::BlobProto& source) {
  proto::BlobProto blob;
  blob.Swap(&source);
  Tensor tensor;
  if (blob.has_num() || blob.has_channels() || blob.has_height() || blob.has_width()) {
    tensor.shape = {blob.num(), blob.channels(), blob.height(), blob.width()};
  } else {
    tensor.shape = Shape(std::vector(blob.shape().dim().begin(), blob.shape().dim().end()));
  }
  if (blob.double_data().empty()) {
    tensor.values.assign(blob.data().begin(), blob.data().end());
  } else {
    tensor.values.assign(blob.double_data().begin(), blob.double_data().end());
  }
  if (std::ssize(tensor.values) != tensor.shape.elements()) {
    throw InputError("a blob of shape {} holds {} values", tensor.shape, tensor.values.size());
  }
  return tensor;
}

/// Old files pad every shape to four axes with ones in front.
Shape without_leading_ones(const Shape& shape) {
  int first = 0;
  while (first < shape.rank() && shape[first] == 1) ++first;
  return shape.slice(first);
}

void load_layer(const StoredLayer& layer, Blobs& blobs, TensorMap& variables) {
  if (blobs.size() != std::ssize(layer.blobs)) {
    throw InputError("it has {} blobs in the file, but {} in the net", blobs.size(), layer.blobs.size());
  }
  for (int i = 0; i < blobs.size(); ++i) {
    Tensor tensor = take_tensor(blobs[i]);
    const Variable* variable = layer.blobs[i];
    const Shape wanted = variable != nullptr ? variable->shape : Shape{1};
    if (without_leading_ones(tensor.shape) != without_leading_ones(wanted)) {
      throw InputError("blob {} has shape {} in the file, but {} in the net; rename the layer to start it afresh", i,
                       tensor.shape, wanted);
    }
    if (variable != nullptr) {
      variables[variable->name] = {wanted, std::move(tensor.values)};
      continue;
    }
    const float count = tensor.values[0];
    for (int sums = 0; sums < i; ++sums) {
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
std::vector<std::pair<std::string, Blobs*>> layers_of(proto::Model& model) {
  std::vector<std::pair<std::string, Blobs*>> layers;
  DistinctNames names;
  const auto add = [&](auto& layer) {
    if (!layer.blobs().empty()) layers.emplace_back(names.take(layer.name()), layer.mutable_blobs());
  };
  std::ranges::for_each(*model.mutable_layer(), add);
  std::ranges::for_each(*model.mutable_layers(), add);
  return layers;
}

void store(const Tensor& tensor, proto::BlobProto& blob) {
  blob.mutable_shape()->mutable_dim()->Assign(tensor.shape.dims().begin(), tensor.shape.dims().end());
  blob.mutable_data()->Assign(tensor.values.begin(), tensor.values.end());
}

}  // namespace

Weights read_weights(const fs::path& file, const Graph& graph) {
  proto::Model model;
  read_message(file, ".caffemodel", model);
  const std::vector<StoredLayer> wanted = stored_layers(graph);
  std::map<std::string, const StoredLayer*> by_name;
  for (const StoredLayer& layer : wanted) by_name[layer.name] = &layer;

  Weights weights;
  for (const auto& [name, blobs] : layers_of(model)) {
    if (const auto layer = by_name.find(name); layer != by_name.end()) {
      in_context(format_as(Origin{name, file.string()}),
                 [&] { load_layer(*layer->second, *blobs, weights.variables); });
    } else {
      weights.skipped.push_back(name);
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

Tensor read_mean(const fs::path& file) {
  proto::BlobProto blob;
  read_message(file, "mean .binaryproto", blob);
  if (blob.data().empty() && blob.double_data().empty()) {
    throw InputError("{}: it is not a mean .binaryproto file: it holds no values", file.string());
  }
  Tensor mean = in_context(file.string(), [&] { return take_tensor(blob); });
  if (mean.shape.rank() >= 4 && mean.shape[0] == 1) mean.shape = mean.shape.slice(1);
  return mean;
}

}  // namespace convoy::caffe
