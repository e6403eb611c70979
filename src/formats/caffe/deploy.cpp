#include "formats/caffe/deploy.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <ranges>

#include "core/error.h"
#include "formats/caffe/deploy_layers.h"
#include "formats/caffe/folding.h"
#include "formats/caffe/stored_layers.h"
#include "graph/ops/activation.h"
#include "graph/ops/average.h"
#include "graph/ops/batch_norm.h"
#include "graph/ops/classification.h"
#include "graph/ops/concat.h"
#include "graph/ops/distance.h"
#include "graph/ops/dropout.h"
#include "graph/ops/reduce.h"
#include "graph/ops/reshape.h"
#include "graph/ops/scale.h"
#include "graph/ops/sigmoid_loss.h"
#include "graph/ops/softmax.h"
#include "graph/rewrite.h"

namespace convoy::caffe {
namespace {

template <typename... Ops>
bool is_one_of(const Node& node) {
  return ((node.op.as<Ops>() != nullptr) || ...);
}

bool is_score(const Node& node) { return is_one_of<SoftmaxLoss, SigmoidLoss, DistanceLoss, Average, Accuracy>(node); }

/// For each value, whether it comes from a node that `is_source`, at any remove.
std::vector<bool> downstream_of(const Graph& graph, auto&& is_source) {
  std::vector<bool> marked(graph.values().size());
  for (const Node& node : graph.nodes()) {
    const bool mark = is_source(node) ||
                      std::ranges::any_of(node.inputs, [&](ValueId input) { return input && marked[input.index]; });
    for (const ValueId output : node.outputs) marked[output.index] = mark;
  }
  return marked;
}

/// The softmax of some scores: the graph's own, or else a new one.
ValueId probabilities(Graph& graph, ValueId scores, int64_t axis) {
  for (const Node& node : graph.nodes()) {
    if (is_one_of<Softmax>(node) && node.inputs[0] == scores) return node.outputs[0];
  }
  return graph.add(Softmax{axis}, {scores}, {"prob"});
}

ValueId sigmoid_of(Graph& graph, ValueId scores) {
  for (const Node& node : graph.nodes()) {
    const auto* activation = node.op.as<Activation>();
    if (activation != nullptr && activation->kind == Activation::Kind::sigmoid && node.inputs[0] == scores)
      return node.outputs[0];
  }
  return graph.add(Activation{Activation::Kind::sigmoid}, {scores}, {"prob"});
}

/// What the net predicts: the values that its losses and accuracies judge, and its outputs that involve neither.
ValueIds add_predictions(Graph& graph) {
  const std::vector<bool> scored =
      downstream_of(graph, [](const Node& node) { return is_score(node) || is_one_of<OneHot>(node); });
  const std::vector<bool> learned =
      downstream_of(graph, [&](const Node& node) { return reads_variables(graph, node); });
  ValueIds predictions;
  for (const Output& output : graph.outputs()) {
    if (!scored[output.value.index]) predictions.push_back(output.value);
  }
  for (const std::vector<Node> nodes = graph.nodes(); const Node& node : nodes) {
    if (!is_score(node)) continue;
    if (const auto* loss = node.op.as<SoftmaxLoss>()) {
      predictions.push_back(probabilities(graph, node.inputs[0], loss->axis));
    } else if (is_one_of<SigmoidLoss>(node)) {
      predictions.push_back(sigmoid_of(graph, node.inputs[0]));
    } else if (is_one_of<Accuracy>(node) || learned[node.inputs[0].index] || !learned[node.inputs[1].index]) {
      predictions.push_back(node.inputs[0]);
    }
    if (is_one_of<DistanceLoss, Average>(node) && learned[node.inputs[1].index]) predictions.push_back(node.inputs[1]);
  }
  return predictions;
}

class DeployWriter {
 public:
  DeployWriter(const Graph& graph, const ValueIds& predictions)
      : graph_(graph), readers_(graph), needed_(graph.values().size()), blobs_(graph.values().size()) {
    for (const StoredLayer& layer : stored_layers(graph)) stored_[layer.node].push_back(layer_names_.take(layer.name));
    for (const ValueId prediction : predictions) needed_[prediction.index] = true;
    for (const ValueId input : graph.inputs()) blobs_[input.index] = blob_names_.take(graph[input].name);
    // Backwards, so that of the values with one name the last keeps it.
    for (const Node& node : std::views::reverse(graph.nodes())) {
      if (is_needed(node)) name_blobs(node);
    }
  }

  std::string write(const std::string& net_name) && {
    text_ = fmt::format("name: {:?}\n", net_name);
    for (const ValueId input : graph_.inputs()) {
      if (!needed_[input.index]) continue;
      const std::string& name = blobs_[input.index];
      write_layer(layer_names_.take(name), input_layer(graph_.shape(input)), {}, {name});
    }
    for (const Node& node : graph_.nodes()) {
      if (is_needed(node)) in_context(format_as(node.origin), [&] { write_node(node); });
    }
    if (!unused_.empty()) write_layer(layer_names_.take("unused"), {"Silence"}, unused_, {});
    return std::move(text_);
  }

 private:
  bool is_needed(const Node& node) const {
    return std::ranges::any_of(node.outputs, [&](ValueId output) { return needed_[output.index]; });
  }

  /// The further outputs of other ops are for the gradient.
  static ValueIds tops_of(const Node& node) {
    return is_one_of<Split, FoldedLayer>(node) ? node.outputs : ValueIds{node.outputs[0]};
  }

  /// Not on an input, nor on the top of a layer that may share its bottom's memory.
  bool works_in_place(const Node& node) const {
    if (!is_one_of<Activation, BatchNorm, Dropout, Scale>(node)) return false;
    const ValueId x = node.inputs[0];
    const Node* producer = graph_.producer(x);
    const std::string& name = graph_[x].name;
    return producer != nullptr && !is_one_of<Concat, FoldedLayer, Reduce, Reshape, Split>(*producer) &&
           readers_.only(x) == &node && (name.empty() || name == graph_[node.outputs[0]].name);
  }

  void name_blobs(const Node& node) {
    for (const ValueId top : tops_of(node)) {
      const std::string& name = graph_[top].name;
      if (blobs_[top.index].empty()) blobs_[top.index] = blob_names_.take(name.empty() ? node.origin.layer : name);
    }
    if (works_in_place(node)) blobs_[node.inputs[0].index] = blobs_[node.outputs[0].index];
    for (const ValueId bottom : bottoms_of(graph_, node)) needed_[bottom.index] = true;
  }

  /// The top of each of a node's layers. It is the next layer's too, where that can work in place.
  std::vector<std::string> chain_of_tops(const Layers& layers, const std::string& last) {
    constexpr auto kInPlace = std::to_array<std::string_view>({"Bias", "Power", "ReLU", "Scale"});
    std::vector tops(layers.size(), last);
    for (size_t i = layers.size() - 1; i > 0; --i) {
      const bool in_place = layers[i].bottoms.empty() && std::ranges::count(kInPlace, layers[i].type) > 0;
      tops[i - 1] = in_place ? tops[i] : blob_names_.take(fmt::format("{}_before_{}", last, layers[i].type));
    }
    return tops;
  }

  void write_node(const Node& node) {
    std::vector<std::string> known;  // The node's bottoms, then the tops of its layers so far.
    std::vector<std::string> tops;
    for (const ValueId bottom : bottoms_of(graph_, node)) known.push_back(blobs_[bottom.index]);
    for (const ValueId top : tops_of(node)) {
      tops.push_back(blobs_[top.index]);
      if (!needed_[top.index]) unused_.push_back(tops.back());
    }
    const Layers layers = to_layers(graph_, node);
    const std::vector<std::string> chain = chain_of_tops(layers, tops[0]);
    const std::vector<std::string>& stored = stored_[&node - graph_.nodes().data()];
    for (size_t i = 0; i < layers.size(); ++i) {
      const DeployLayer& layer = layers[i];
      std::vector bottoms = i == 0 ? known : std::vector{known.back()};
      if (!layer.bottoms.empty()) bottoms.clear();
      for (const size_t index : layer.bottoms) bottoms.push_back(known[index]);
      std::vector made = layers.size() == 1 ? tops : std::vector{chain[i]};
      // A Slice that trims leaves a rest.
      if (i > 0 && layer.type == "Slice") made.push_back(unused_.emplace_back(blob_names_.take(tops[0] + "_rest")));
      write_layer(i < stored.size() ? stored[i] : layer_names_.take(node.origin.layer), layer, bottoms, made);
      known.push_back(chain[i]);
    }
  }

  void write_layer(const std::string& name, const DeployLayer& layer, const std::vector<std::string>& bottoms,
                   const std::vector<std::string>& tops) {
    text_ += fmt::format("layer {{\n  name: {:?}\n  type: {:?}\n", name, layer.type);
    for (const std::string& bottom : bottoms) text_ += fmt::format("  bottom: {:?}\n", bottom);
    for (const std::string& top : tops) text_ += fmt::format("  top: {:?}\n", top);
    if (!layer.fields.empty()) text_ += fmt::format("  {} {{ {} }}\n", layer.block, fmt::join(layer.fields, " "));
    text_ += "}\n";
  }

  const Graph& graph_;
  Readers readers_;
  std::vector<bool> needed_;
  std::vector<std::string> blobs_;                      ///< The name of each value.
  std::map<int64_t, std::vector<std::string>> stored_;  ///< The names of each node's layers in the .caffemodel.
  std::vector<std::string> unused_;
  DistinctNames layer_names_;
  DistinctNames blob_names_;
  std::string text_;
};

}  // namespace

std::string write_deploy(const Graph& graph, const std::string& net_name) {
  Graph deployed = fold_layers(graph);
  const ValueIds predictions = add_predictions(deployed);
  if (predictions.empty()) throw InputError("the net predicts nothing");
  return DeployWriter(deployed, predictions).write(net_name);
}

}  // namespace convoy::caffe
