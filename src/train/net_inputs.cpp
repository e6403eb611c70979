#include "train/net_inputs.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "storage/files.h"

namespace convoy {
namespace {

/// Unless the mean says otherwise, what is cropped is taken for a colour image.
std::optional<Shape> sample_implied_by(const Transform& transform) {
  constexpr int64_t kColours = 3;
  const Shape mean = transform.mean ? transform.mean->shape : Shape{};
  const bool is_whole_sample = mean.elements(1) > 1;
  if (transform.crop == 0) return is_whole_sample ? std::optional(mean) : std::nullopt;
  std::vector<int64_t> dims(is_whole_sample ? mean.rank() : 3, transform.crop);
  dims[0] = mean.elements() > 1 ? mean[0] : kColours;
  return Shape(std::move(dims));
}

}  // namespace

int64_t own_batch(const Net& net) {
  if (net.feeds.empty()) throw InputError("net \"{}\" has no data layer or input in this phase", net.name);
  return net.feeds.front().batch;
}

bool names_sources(const Net& net) {
  return !net.feeds.empty() && std::ranges::none_of(net.feeds, [](const Feed& feed) { return feed.source.empty(); });
}

bool sources_exist(const Net& net) {
  return std::ranges::all_of(net.feeds, [](const Feed& feed) { return is_there(feed.source); });
}

std::optional<ShapeMap> stated_shapes(const Net& net, std::optional<int64_t> batch) {
  ShapeMap shapes;
  for (const Feed& feed : net.feeds) {
    for (const Feed::Column& column : feed.columns) {
      if (!column.shape) return std::nullopt;
      shapes[column.input] = Shape{batch.value_or(feed.batch)} + *column.shape;
    }
  }
  return shapes;
}

std::optional<ShapeMap> assumed_shapes(const Net& net, int64_t batch, const Notify& notify) {
  Net assumed = net;
  std::vector<std::string> assumptions;
  for (Feed& feed : assumed.feeds) {
    for (Feed::Column& column : feed.columns) {
      if (column.shape) continue;
      // A data layer's second top is its label.
      column.shape = &column == &feed.columns.front() ? sample_implied_by(feed.transform) : Shape{};
      if (!column.shape) return std::nullopt;
      assumptions.push_back(fmt::format("\"{}\" is {}", column.input, Shape{batch} + *column.shape));
    }
  }
  notify(fmt::format("for want of data, it is assumed that {}", fmt::join(assumptions, " and ")));
  return stated_shapes(assumed, batch);
}

int64_t stated_batch(const Request& request, const Net& net) { return request.batch.value_or(own_batch(net)); }

int64_t requested_global_batch(const Request& request, const Net& net, int ranks) {
  return request.global_batch ? *request.global_batch : stated_batch(request, net) * ranks;
}

ValueId input_named(const Graph& graph, const std::string& name) {
  const auto found = std::ranges::find(graph.inputs(), name, [&](ValueId input) { return graph[input].name; });
  return found != graph.inputs().end() ? *found : ValueId{};
}

}  // namespace convoy
