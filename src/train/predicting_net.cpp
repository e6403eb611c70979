#include "train/predicting_net.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>

#include "graph/predictions.h"
#include "graph/rewrite.h"
#include "storage/uri.h"
#include "train/engine.h"
#include "train/inference.h"
#include "train/net_inputs.h"

namespace convoy {
namespace {

/// A database fills a data layer's tops by their places, so its labels can only be read along with its samples.
std::vector<std::string> with_first_tops(const TrainedNet& trained, std::vector<std::string> blobs) {
  const Graph part = in_context("--features", [&] { return feature_graph(trained.graph, blobs); });
  for (const Feed& feed : trained.net.feeds) {
    const std::vector<Feed> read = feeds_of({.feeds = {feed}}, part);
    const Feed::Column& first = feed.columns.front();
    const bool is_data_layer = !feed.source.empty() || first.stored;
    if (is_data_layer && !read.empty() && read[0].columns[0].input != first.input) blobs.push_back(first.input);
  }
  return blobs;
}

Net part_of(const TrainedNet& trained, const std::vector<std::string>& blobs, const Notify& notify) {
  const Graph part = in_context("--features", [&] { return feature_graph(trained.graph, blobs); });
  Net net = {.name = trained.net.name, .feeds = feeds_of(trained.net, part)};
  // An importer may fit its ops to the shapes, but can only build the whole net, and that takes every input's shape.
  if (part.inputs().size() == trained.graph.inputs().size()) {
    net.build = [blobs, build = trained.net.build](const ShapeMap& inputs) {
      return feature_graph(build(inputs), blobs);
    };
  } else {
    net.build = [part](const ShapeMap& inputs) { return with_input_shapes(part, inputs); };
  }
  for (Feed& feed : net.feeds) {
    if (std::exchange(feed.transform.mirror, false)) notify("`mirror` is left out, so that predictions are not random");
  }
  return net;
}

/// Of a list with one source for each input of the whole net, those that the part reads.
std::string sources_for(const Net& part, const Graph& whole, const std::string& data) {
  const std::vector<std::string> uris = data.empty() ? std::vector<std::string>() : split_uris(data);
  if (uris.size() < 2 || uris.size() != whole.inputs().size()) return data;
  std::vector<std::string> chosen;
  for (size_t i = 0; i < uris.size(); ++i) {
    const auto reads = [&](const Feed& feed) {
      return std::ranges::count(feed.columns, whole[whole.inputs()[i]].name, &Feed::Column::input) != 0;
    };
    if (std::ranges::any_of(part.feeds, reads)) chosen.push_back(uris[i]);
  }
  return fmt::to_string(fmt::join(chosen, ","));
}

/// `data` are a list of URIs, or a source.
std::optional<Dataset> open_at_own_size(Net net, const auto& data, const Notify& notify) {
  for (Feed& feed : net.feeds) {
    for (Feed::Column& column : feed.columns) column.resizable = column.shape && column.shape->rank() > 1;
  }
  try {
    Dataset dataset(net, data, notify);
    const Dataset::Input& first = dataset.inputs().front();
    notify(fmt::format("input {:?} takes the data's shape, {}, in place of its own", first.name, first.shape));
    return dataset;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

Dataset open_data(const Net& net, const auto& data, const Notify& notify) {
  try {
    return {net, data, notify};
  } catch (const InputError&) {
    if (std::optional<Dataset> dataset = open_at_own_size(net, data, notify)) return *std::move(dataset);
    throw;
  }
}

/// Takes a graph for two sizes of batch. Whatever follows from a value that has the batch first must have it first too.
bool keeps_samples_apart(const Graph& small, const Graph& large) {
  if (normalizes(small) || small.values().size() != large.values().size()) return false;
  const auto grows = [&](ValueId value) {
    return value && small.shape(value).rank() > 0 && small.shape(value)[0] != large.shape(value)[0];
  };
  return std::ranges::none_of(small.nodes(), [&](const Node& node) {
    return std::ranges::any_of(node.inputs, grows) && !grows(node.outputs[0]);
  });
}

}  // namespace

PredictingNet::PredictingNet(const TrainedNet& trained, const std::vector<std::string>& blobs, const std::string& data,
                             const Notify& notify)
    : net_(part_of(trained, with_first_tops(trained, blobs), notify)),
      dataset_(open_data(net_, sources_for(net_, trained.graph, data), notify)) {}

PredictingNet::PredictingNet(const TrainedNet& trained, const std::vector<std::string>& blobs,
                             const std::shared_ptr<const Source>& samples, const Notify& notify)
    : net_(part_of(trained, blobs, notify)), dataset_(open_data(net_, samples, notify)) {}

Graph PredictingNet::build(int64_t batch) const {
  Graph graph = net_.build(dataset_.input_shapes(batch));
  for (const Output& output : graph.outputs()) {
    const Shape shape = graph.shape(output.value);
    if (shape.rank() > 0 && shape[0] == batch) continue;
    throw InputError(
        "{:?} has shape {} at a batch of {}, so it has no row for each sample; choose blobs with --features",
        output.name, shape, batch);
  }
  return graph;
}

/// Each run packs the weights anew, which a larger batch spreads over more samples; but large values leave the cache.
int64_t PredictingNet::default_batch(int threads) const {
  constexpr int64_t kMaxBatch = 256;
  constexpr int64_t kLeastBytes = int64_t{128} << 20;
  constexpr int64_t kBytesForThread = int64_t{16} << 20;

  const int64_t own = own_batch(net_);
  const Graph graph = build(own);
  try {
    if (!keeps_samples_apart(graph, build(own + 1))) return own;
  } catch (const InputError&) {
    return own;
  }
  const int64_t largest = std::max<int64_t>(1, largest_value_bytes(graph) / own);
  const int64_t fitting = std::max(kLeastBytes, threads * kBytesForThread) / largest;
  return static_cast<int64_t>(std::bit_floor<uint64_t>(std::clamp<int64_t>(fitting, 1, kMaxBatch)));
}

}  // namespace convoy
