#include "graph/predictions.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "core/error.h"
#include "graph/ops/activation.h"
#include "graph/ops/classification.h"
#include "graph/ops/reshape.h"
#include "graph/ops/softmax.h"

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

/// Every loss and accuracy takes scores and labels first, and gives a mean and its count.
bool is_judge(const Graph& graph, const Node& node) {
  return node.inputs.size() >= 2 && node.outputs.size() == 2 &&
         std::ranges::all_of(node.outputs, [&](ValueId output) { return graph.shape(output).rank() == 0; });
}

/// The weightiest for each value that serves as labels. Of equals that is the last, since auxiliary heads come first.
std::vector<Node> main_judges(const Graph& graph) {
  const auto weight = [&](const Node& node) {
    const auto output = std::ranges::find(graph.outputs(), node.outputs[0], &Output::value);
    return output != graph.outputs().end() ? output->loss_weight : 0;
  };
  std::vector<Node> judges;
  for (const Node& node : graph.nodes()) {
    if (!is_judge(graph, node)) continue;
    const auto rival = std::ranges::find(judges, node.inputs[1], [](const Node& judge) { return judge.inputs[1]; });
    if (rival == judges.end()) {
      judges.push_back(node);
    } else if (weight(node) >= weight(*rival)) {
      *rival = node;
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

/// The op that a loss applies to its scores to make probabilities of them, if any.
std::optional<Op> normalizer_of(const Node& judge) {
  if (const auto* loss = judge.op.as<SoftmaxLoss>()) return Softmax{loss->axis};
  return std::nullopt;
}

std::string unused_name(const Graph& graph, const std::string& wish) {
  std::string name = wish;
  for (int number = 2; graph.find(name); ++number) name = fmt::format("{}_{}", wish, number);
  return name;
}

/// The outputs that involve neither a judge, nor an input that only judges need.
std::vector<Output> own_predictions(const Graph& graph, const ValueIds& judged) {
  const Marks feeds_judged = upstream_of(graph, judged);
  ValueIds compared;
  for (const Node& node : graph.nodes()) {
    if (is_judge(graph, node)) compared.insert(compared.end(), node.inputs.begin(), node.inputs.end());
  }
  std::erase(compared, ValueId{});
  const Marks feeds_judge = upstream_of(graph, compared);
  const Marks judges = downstream_of(graph, [&](ValueId value) {
    if (const Node* node = graph.producer(value)) return is_judge(graph, *node);
    return graph.variable(value) == nullptr && feeds_judge[value.index] && !feeds_judged[value.index];
  });

  std::vector<Output> outputs;
  for (const Output& output : graph.outputs()) {
    if (!judges[output.value.index]) outputs.push_back({output.name, output.value});
  }
  // A data layer's top that nothing reads is an output too.
  const auto is_input = [&](const Output& output) { return graph.producer(output.value) == nullptr; };
  if (!judged.empty() || !std::ranges::all_of(outputs, is_input)) std::erase_if(outputs, is_input);
  return outputs;
}

/// Adds the nodes that the predictions need, and returns those.
std::vector<Output> add_predictions(Graph& graph) {
  const Marks learned = downstream_of(graph, [&](ValueId value) { return graph.variable(value) != nullptr; });
  const std::vector<Node> judges = main_judges(graph);
  // A distance may have the prediction on either side, or on both.
  const auto judged_by = [&](const Node& judge) {
    ValueIds sides = {judge.inputs[0], judge.inputs[1]};
    std::erase_if(sides, [&](ValueId side) { return !learned[side.index]; });
    return sides.empty() || normalizer_of(judge) ? ValueIds{judge.inputs[0]} : sides;
  };
  ValueIds judged;
  for (const Node& judge : judges) std::ranges::copy(judged_by(judge), std::back_inserter(judged));

  std::vector<Output> outputs = own_predictions(graph, judged);
  for (const Node& judge : judges) {
    for (ValueId value : judged_by(judge)) {
      if (std::ranges::any_of(outputs, [&](const Output& output) { return shows(graph, output.value, value); })) continue;
      const std::optional<Op> normalizer = normalizer_of(judge);
      if (normalizer) value = graph.add(*normalizer, {value}, {.layer = "prob"});
      if (graph.find(graph[value].name) != value || graph[value].name.empty()) {
        graph.set_name(value, unused_name(graph, normalizer ? "prob" : "prediction"));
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
