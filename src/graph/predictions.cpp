#include "graph/predictions.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "core/error.h"
#include "graph/ops/activation.h"
#include "graph/ops/classification.h"
#include "graph/ops/reshape.h"
#include "graph/ops/sigmoid_loss.h"
#include "graph/ops/softmax.h"
#include "graph/revision.h"

namespace convoy {
namespace {

/// A yes or no for each value of a graph.
using Marks = std::vector<bool>;

bool any_marked(const Marks& marks, const ValueIds& values) {
  return std::ranges::any_of(values, [&](ValueId value) { return value && marks[value.index]; });
}

/// These values, and all that they are computed from.
Marks upstream_of(const Graph& graph, const ValueIds& values) {
  Marks marks(graph.values().size());
  for (const ValueId value : values) marks[value.index] = true;
  for (const Node& node : std::views::reverse(graph.nodes())) {
    if (!any_marked(marks, node.outputs)) continue;
    for (const ValueId input : node.inputs) {
      if (input) marks[input.index] = true;
    }
  }
  return marks;
}

/// The values that `is_source`, and all that are computed from them.
Marks downstream_of(const Graph& graph, auto&& is_source) {
  Marks marks(graph.values().size());
  for (ValueId value{0}; value.index < std::ssize(marks); ++value.index) {
    const Node* node = graph.producer(value);
    marks[value.index] = is_source(value) || (node != nullptr && any_marked(marks, node->inputs));
  }
  return marks;
}

/// A loss or an accuracy.
struct Judge {
  ValueId verdict;
  float weight = 0;
  ValueIds predictions;          ///< A distance may have them on either side, or on both.
  ValueIds labels;               ///< The rest of what it takes.
  std::optional<Op> normalizer;  ///< With which it makes probabilities of the predictions.
};

/// As a single op, it takes scores and labels first, and gives a mean and its count.
bool is_whole_judge(const Graph& graph, const Node& node) {
  return node.inputs.size() >= 2 && graph.shape(node.inputs[0]).rank() > 0 && node.outputs.size() == 2 &&
         std::ranges::all_of(node.outputs, [&](ValueId output) { return graph.shape(output).rank() == 0; });
}

/// What the nodes of a layer take from other layers.
ValueIds bottoms_of(const Graph& graph, const std::string& layer) {
  ValueIds bottoms;
  for (const Node& node : graph.nodes()) {
    if (node.origin.layer != layer) continue;
    for (const ValueId input : node.inputs) {
      if (!input || graph.variable(input) != nullptr || std::ranges::count(bottoms, input) != 0) continue;
      const Node* producer = graph.producer(input);
      if (producer == nullptr || producer->origin.layer != layer) bottoms.push_back(input);
    }
  }
  return bottoms;
}

std::vector<Judge> judges_of(const Graph& graph) {
  const Marks learned = downstream_of(graph, [&](ValueId value) { return graph.variable(value) != nullptr; });
  std::vector<Judge> judges;
  for (const Node& node : graph.nodes()) {
    Judge judge = {.verdict = node.outputs[0]};
    const auto output = std::ranges::find(graph.outputs(), judge.verdict, &Output::value);
    if (output != graph.outputs().end()) judge.weight = output->loss_weight;
    const bool is_whole = is_whole_judge(graph, node);
    if (!is_whole && (judge.weight == 0 || graph.shape(judge.verdict).elements() != 1)) continue;

    if (const auto* loss = node.op.as<SoftmaxLoss>()) judge.normalizer = Softmax{loss->axis};
    if (node.op.as<SigmoidLoss>() != nullptr) judge.normalizer = Activation{.kind = Activation::Kind::sigmoid};
    const ValueIds sides = is_whole ? ValueIds{node.inputs[0], node.inputs[1]} : bottoms_of(graph, node.origin.layer);
    if (sides.size() >= 2) {  // Else it is a penalty, which compares nothing.
      const bool is_first = judge.normalizer || !any_marked(learned, sides);
      for (const ValueId side : sides) {
        const bool is_prediction = is_first ? side == sides.front() : learned[side.index];
        (is_prediction ? judge.predictions : judge.labels).push_back(side);
      }
    }
    judges.push_back(std::move(judge));
  }
  return judges;
}

/// The weightiest of those with the same labels. Of equals that is the last, since auxiliary heads come first.
std::vector<Judge> main_judges(const std::vector<Judge>& all) {
  std::vector<Judge> judges;
  for (const Judge& judge : all) {
    if (judge.predictions.empty()) continue;
    const auto rival = judge.labels.empty() ? judges.end() : std::ranges::find(judges, judge.labels, &Judge::labels);
    if (rival == judges.end()) {
      judges.push_back(judge);
    } else if (judge.weight >= rival->weight) {
      *rival = judge;
    }
  }
  return judges;
}

/// Whether the output is the scores, or a mere rescaling of them.
bool shows(const Graph& graph, ValueId output, ValueId scores) {
  while (output != scores) {
    const Node* node = graph.producer(output);
    if (node == nullptr) return false;
    const Op& op = node->op;
    if (op.as<Softmax>() == nullptr && op.as<Activation>() == nullptr && op.as<Reshape>() == nullptr &&
        op.as<StopGradient>() == nullptr) {
      return false;
    }
    output = node->inputs[0];
  }
  return true;
}

/// The outputs that involve neither a judge, nor an input that only labels come from.
std::vector<Output> own_predictions(const Graph& graph, const std::vector<Judge>& judges) {
  ValueIds predictions;
  ValueIds labels;
  for (const Judge& judge : judges) {
    predictions.insert(predictions.end(), judge.predictions.begin(), judge.predictions.end());
    labels.insert(labels.end(), judge.labels.begin(), judge.labels.end());
  }
  const Marks feeds_prediction = upstream_of(graph, predictions);
  const Marks feeds_label = upstream_of(graph, labels);
  const Marks judged = downstream_of(graph, [&](ValueId value) {
    if (graph.producer(value) != nullptr) return std::ranges::count(judges, value, &Judge::verdict) != 0;
    return feeds_label[value.index] && !feeds_prediction[value.index];
  });

  std::vector<Output> outputs;
  for (const Output& output : graph.outputs()) {
    if (!judged[output.value.index]) outputs.push_back({output.name, output.value});
  }
  // A data layer's top that nothing reads is an output too.
  const auto is_input = [&](const Output& output) { return graph.producer(output.value) == nullptr; };
  if (!judges.empty() || !std::ranges::all_of(outputs, is_input)) std::erase_if(outputs, is_input);
  return outputs;
}

/// Adds the nodes that the predictions need, and returns those.
std::vector<Output> add_predictions(Graph& graph) {
  const std::vector<Judge> judges = judges_of(graph);
  std::vector<Output> outputs = own_predictions(graph, judges);
  for (const Judge& judge : main_judges(judges)) {
    for (ValueId value : judge.predictions) {
      if (std::ranges::any_of(outputs, [&](const Output& output) { return shows(graph, output.value, value); }))
        continue;
      if (judge.normalizer) value = graph.add(*judge.normalizer, {value}, {.layer = "prob"});
      if (graph.find(graph[value].name) != value || graph[value].name.empty()) {
        graph.set_name(value, free_name(graph, judge.normalizer ? "prob" : "prediction"));
      }
      outputs.push_back({graph[value].name, value});
    }
  }
  return outputs;
}

/// Unlike with_outputs(), it leaves out the inputs and variables that the outputs do not need.
Graph cut_out(const Graph& graph, const std::vector<Output>& outputs) {
  ValueIds ends(outputs.size());
  std::ranges::transform(outputs, ends.begin(), &Output::value);
  const Marks needed = upstream_of(graph, ends);

  Graph part;
  ValueIds mapped(needed.size());
  for (ValueId old{0}; old.index < std::ssize(mapped); ++old.index) {
    if (!needed[old.index] || graph.producer(old) != nullptr) continue;
    const Variable* variable = graph.variable(old);
    mapped[old.index] =
        variable != nullptr ? part.add_variable(*variable) : part.add_input(graph[old].name, graph.shape(old));
  }
  for (const Node& node : graph.nodes()) {
    if (!any_marked(needed, node.outputs)) continue;
    ValueIds inputs = node.inputs;
    for (ValueId& input : inputs) input = input ? mapped[input.index] : input;
    const ValueIds results = part.add_node(node.op, inputs, node.origin);
    for (size_t i = 0; i < results.size(); ++i) {
      const ValueId old = node.outputs[i];
      mapped[old.index] = results[i];
      part.set_name(results[i], graph[old].name);
      if (const Variable* variable = graph.variable(old)) part.assign(part.add_variable(*variable), results[i]);
    }
  }
  for (const Output& output : outputs) part.add_output({output.name, mapped[output.value.index]});
  return part;
}

/// The last ones, which are the likeliest to be meant.
std::string list_blobs(const Graph& graph) {
  constexpr size_t kShown = 60;
  std::vector<std::string> names;
  std::set<std::string> seen = {""};
  for (const Value& value : graph.values()) {
    if (value.variable < 0 && seen.insert(value.name).second) names.push_back(value.name);
  }
  const size_t hidden = names.size() - std::min(kShown, names.size());
  return fmt::format("{}{}", fmt::join(names | std::views::drop(hidden), ", "),
                     hidden > 0 ? fmt::format(", and {} earlier ones that `check` lists", hidden) : "");
}

}  // namespace

Graph prediction_graph(const Graph& net) {
  Graph graph = net;
  const std::vector<Output> outputs = add_predictions(graph);
  if (outputs.empty()) throw InputError("the net predicts nothing");
  return cut_out(graph, outputs);
}

Graph feature_graph(const Graph& net, std::span<const std::string> blobs) {
  Graph graph = net;
  const std::vector<Output> predictions = add_predictions(graph);
  std::vector<Output> outputs;
  for (const std::string& blob : blobs) {
    if (std::ranges::count(blobs, blob) > 1) throw InputError("{:?} is named twice", blob);
    const auto prediction = std::ranges::find(predictions, blob, &Output::name);
    const ValueId value = prediction != predictions.end() ? prediction->value : graph.find(blob);
    if (!value || blob.empty()) throw InputError("the net has no blob {:?}; it has {}", blob, list_blobs(graph));
    outputs.push_back({blob, value});
  }
  return cut_out(graph, outputs);
}

}  // namespace convoy
