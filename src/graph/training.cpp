#include "graph/training.h"

#include <algorithm>
#include <set>

#include "core/error.h"
#include "graph/averaging.h"
#include "graph/backward.h"
#include "graph/factor_exchange.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/loss_scale.h"
#include "graph/ops/rank_share.h"
#include "graph/rewrite.h"
#include "graph/simplify.h"
#include "graph/updating.h"

namespace convoy {
namespace {

Variable gradient_of(const Variable& parameter, bool is_total) {
  return {.name = gradient_name(parameter.name),
          .role = is_total ? Variable::Role::total : Variable::Role::gradient,
          .shape = parameter.shape};
}

/// A scalar whose sum over the ranks is the output's value, or the sum of its elements, on the global batch.
ValueId add_rank_part(Graph& graph, ValueId output, double batch_share) {
  const Node* producer = graph.producer(output);
  const Origin origin = producer != nullptr ? producer->origin : Origin{};
  const Averaging averaging = averaging_of(graph, output);
  const bool is_mean_scalar = averaging.kind != Averaging::Kind::sum && graph.shape(output).rank() == 0;
  const ValueId total = is_mean_scalar ? output : graph.add(Total{}, {output}, origin);
  switch (averaging.kind) {
    case Averaging::Kind::by_samples:
      return graph.add(Sum{{static_cast<float>(batch_share)}}, {total}, origin);
    case Averaging::Kind::by_count:
      return graph.add(Product{}, {total, graph.add(RankShare{}, {averaging.count}, origin)}, origin);
    case Averaging::Kind::sum:
      break;
  }
  return total;
}

ValueId add_unscale(Graph& graph, ValueIds gradients, float clip_norm) {
  const ValueId state = graph.add_variable(LossScale::state());
  gradients.insert(gradients.begin(), state);
  const ValueIds results = graph.add_node(Unscale{clip_norm}, gradients);
  graph.assign(state, results[1]);
  return results[0];
}

/// Reverse-mode differentiation of a scalar with respect to the parameters that learn.
class Differentiator {
 public:
  Differentiator(Graph& graph, const GradientOptions& options)
      : graph_(graph), options_(options), wanted_(graph.values().size()), gradients_(graph.values().size()) {
    for (ValueId value{0}; value.index < std::ssize(wanted_); ++value.index) {
      const Node* producer = graph.producer(value);
      if (producer != nullptr) {
        wanted_[value.index] = std::ranges::any_of(producer->inputs, [&](ValueId input) { return wants(input); });
      } else if (const Variable* variable = graph.variable(value); variable != nullptr && variable->learns()) {
        wanted_[value.index] = true;
        parameters_.push_back(value);
      }
    }
  }

  void run(ValueId loss) {
    const auto forward_nodes = static_cast<int>(graph_.nodes().size());
    // A gradient is final, and can leave for the other ranks, once the sweep has passed its parameter's first reader.
    std::vector<ValueIds> finished_at(forward_nodes);
    const Readers readers(graph_);
    for (const ValueId parameter : parameters_) {
      const auto& nodes = readers.of(parameter);
      finished_at[nodes.empty() ? 0 : nodes.front() - graph_.nodes().data()].push_back(parameter);
    }

    gradients_[loss.index] = options_.scale_loss ? graph_.add(LossScale{}, {graph_.add_variable(LossScale::state())})
                                                 : graph_.add(Fill{{}, 1}, {});
    for (int index = forward_nodes - 1; index >= 0; --index) {
      const Node node = graph_.nodes()[index];  // A copy, since the graph grows.
      propagate(node);
      for (const ValueId parameter : finished_at[index]) store(parameter, node.origin);
    }
    if (std::ranges::none_of(parameters_, [&](ValueId value) { return bool{gradients_[value.index]}; })) {
      throw InputError("the net has nothing to learn: its loss depends on no parameter with an lr_mult other than 0");
    }
  }

 private:
  bool wants(ValueId value) const { return value && wanted_[value.index]; }

  void propagate(const Node& node) {
    ValueIds arriving;
    for (const ValueId output : node.outputs) arriving.push_back(gradients_[output.index]);
    if (std::ranges::none_of(arriving, [](ValueId gradient) { return bool{gradient}; })) return;
    std::vector<bool> wanted;
    for (const ValueId input : node.inputs) wanted.push_back(wants(input));

    Backward backward(graph_, node, std::move(arriving), std::move(wanted));
    node.op.differentiate(backward);
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const ValueId part = backward.input_gradients()[i];
      if (!part) continue;
      ValueId& total = gradients_[node.inputs[i].index];
      total = total ? graph_.add(Sum{}, {total, part}, node.origin) : part;
    }
  }

  void store(ValueId parameter, const Origin& origin) {
    ValueId gradient = gradients_[parameter.index];
    if (!gradient) gradient = graph_.add(Fill{graph_.shape(parameter), 0}, {}, origin);
    const ValueId total = options_.equal_ranks > 1
                              ? add_total_from_factors(graph_, gradient, options_.equal_ranks, options_.batches)
                              : ValueId{};
    if (total) gradient = total;
    const ValueId stored = graph_.add_variable(gradient_of(*graph_.variable(parameter), bool{total}));
    if (options_.accumulate) {
      gradient = graph_.add(Sum{}, {stored, gradient}, origin);
    } else if (graph_.variable(gradient) != nullptr) {  // It is another parameter's gradient as well.
      gradient = graph_.add(Sum{}, {gradient}, origin);
    }
    graph_.assign(stored, gradient);
  }

  Graph& graph_;
  GradientOptions options_;
  std::vector<bool> wanted_;
  ValueIds gradients_;
  ValueIds parameters_;
};

}  // namespace

std::string gradient_name(const std::string& parameter) { return parameter + ":gradient"; }

std::string history_name(const std::string& parameter, int index) {
  return fmt::format("{}:history{}", parameter, index + 1);
}

bool is_history_name(const std::string& name) { return name.find(":history") != std::string::npos; }

Graph gradient_graph(const Graph& net, const GradientOptions& options) {
  std::vector<Output> reported = net.outputs();
  std::erase_if(reported, [&](const Output& o) { return o.loss_weight == 0 && net.shape(o.value).rank() != 0; });
  Graph graph = simplify(with_outputs(net, reported));

  std::vector<Output> outputs{{.name = "loss"}};
  Sum weights;
  ValueIds terms;
  for (const Output& output : graph.outputs()) {
    const ValueId part = add_rank_part(graph, output.value, options.batch_share);
    if (graph.shape(output.value).rank() == 0) outputs.push_back({output.name, part});
    if (output.loss_weight == 0) continue;
    weights.coefficients.push_back(output.loss_weight);
    terms.push_back(part);
  }
  if (terms.empty()) throw InputError("the net has no loss to train on: add a loss layer, or give a top a loss_weight");
  outputs[0].value = graph.add(weights, terms);

  Differentiator(graph, options).run(outputs[0].value);
  return with_outputs(graph, outputs);
}

Graph update_graph(const Graph& net, const Recipe& recipe, const Graph& gradients) {
  std::vector<Variable> parameters = net.variables();
  std::erase_if(parameters, [](const Variable& variable) { return !variable.learns(); });
  std::set<std::string> totals;
  for (const Variable& variable : gradients.variables()) {
    if (variable.role == Variable::Role::total) totals.insert(variable.name);
  }

  Graph graph;
  const ValueId rate = graph.add_input("rate", {});
  ValueIds stored;
  for (const Variable& parameter : parameters) {
    stored.push_back(graph.add_variable(gradient_of(parameter, totals.contains(gradient_name(parameter.name)))));
  }
  ValueId clip;
  if (std::ranges::count(gradients.variables(), LossScale::state().name, &Variable::name) != 0) {
    clip = add_unscale(graph, stored, recipe.clip_norm);
  } else if (recipe.clip_norm >= 0) {
    clip = graph.add(ClipFactor{recipe.clip_norm}, stored);
  }
  // The last layers come first, as their gradients are the first to return from the other ranks.
  for (size_t i = parameters.size(); i-- > 0;) add_update(graph, parameters[i], stored[i], rate, clip, recipe);
  return graph;
}

}  // namespace convoy
