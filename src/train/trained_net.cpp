#include "train/trained_net.h"

#include <algorithm>

#include "data/dataset.h"
#include "train/net_inputs.h"
#include "train/weights.h"

namespace convoy {
namespace {

Graph build_on_data(const Net& net, const std::string& data) {
  const Dataset dataset(net, data, ignore_notice);
  return net.build(dataset.input_shapes(own_batch(net)));
}

/// The net with only its first input. The others are taken for classes, unless their shapes are stated.
Net without_labels(const Net& net) {
  Net result = net;
  result.feeds.resize(1);
  result.feeds[0].columns.resize(1);
  result.build = [net](ShapeMap inputs) {
    const Shape batch = inputs.begin()->second.slice(0, 1);
    for (const Feed& feed : net.feeds) {
      for (const Feed::Column& column : feed.columns)
        inputs.try_emplace(column.input, batch + column.shape.value_or(Shape{}));
    }
    return net.build(inputs);
  };
  return result;
}

Graph build_at_any_shapes(const Net& net, const Request& request, bool is_stored, const Notify& notify) {
  if (is_stored) return net.build({});
  if (const std::optional<ShapeMap> stated = stated_shapes(net)) return net.build(*stated);
  if (request.data.empty() && !sources_exist(net)) {
    if (const std::optional<ShapeMap> assumed = assumed_shapes(net, own_batch(net), notify)) return net.build(*assumed);
  }
  try {
    return build_on_data(net, request.data);
  } catch (const InputError& labelled) {
    try {
      return build_on_data(without_labels(net), request.data);
    } catch (const InputError& unlabelled) {
      if (std::string_view(labelled.what()) == unlabelled.what()) throw;
      throw InputError("{}\nWith labels from the data: {}", unlabelled.what(), labelled.what());
    }
  }
}

}  // namespace

TrainedNet read_trained_net(const Request& request, const Problem& problem, const Notify& notify) {
  TrainedNet trained = {.net = problem.testing_net()};
  trained.graph = build_at_any_shapes(trained.net, request, problem.kind == Problem::Kind::model, notify);
  trained.task = trained.net.task ? trained.net.task : task_of(trained.graph);
  if (problem.solver.weights.empty() && !trained.graph.variables().empty()) {
    throw InputError("the net has no weights: give --weights, or a run directory or model file as --model");
  }
  trained.weights = load_weights(problem.solver.weights, trained.graph, notify);
  fill_missing(trained.weights, trained.graph, request.seed.value_or(0));
  return trained;
}

std::vector<Feed> feeds_of(const Net& net, const Graph& part) {
  const auto is_unused = [&](const Feed::Column& column) { return !input_named(part, column.input); };
  std::vector<Feed> feeds = net.feeds;
  for (Feed& feed : feeds) {
    if (is_unused(feed.columns.front())) feed.transform = {};
    std::erase_if(feed.columns, is_unused);
  }
  std::erase_if(feeds, [](const Feed& feed) { return feed.columns.empty(); });
  return feeds;
}

}  // namespace convoy
