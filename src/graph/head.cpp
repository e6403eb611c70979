#include "graph/head.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "core/error.h"
#include "graph/ops/convolution.h"
#include "graph/ops/deconvolution.h"
#include "graph/ops/inner_product.h"
#include "graph/ops/rearrange.h"
#include "graph/ops/reshape.h"
#include "graph/revision.h"

namespace convoy {
namespace {

/// Whether the node only enlarges maps of scores, as in FCN.
bool upsamples_scores(const Graph& net, const Node& node) {
  return node.op.as<Deconvolution>() != nullptr && net.shape(node.inputs[0])[1] == net.shape(node.outputs[0])[1] &&
         net.variable(node.inputs[1]) != nullptr && !net.variable(node.inputs[1])->learns();
}

/// The axis of its weights that counts a node's outputs, if it makes them of any number of inputs.
std::optional<int> output_axis(const Graph& net, const Node& node) {
  if (const auto* product = node.op.as<InnerProduct>()) return product->transposed ? 1 : 0;
  if (const auto* convolution = node.op.as<Convolution>(); convolution != nullptr && convolution->groups == 1) return 0;
  if (node.op.as<Deconvolution>() != nullptr && !upsamples_scores(net, node)) return 1;
  return std::nullopt;
}

/// The nodes of the head, from the scores back.
std::vector<const Node*> nodes_of_head(const Graph& net, ValueId scores) {
  const int64_t count = score_count(net.shape(scores));
  std::set<ValueId> per_score = {scores};
  std::vector<const Node*> nodes;
  for (const Node& node : std::views::reverse(net.nodes())) {
    if (!per_score.contains(node.outputs[0])) continue;
    nodes.push_back(&node);
    if (output_axis(net, node)) continue;
    const bool has_one_source = node.op.as<Crop>() != nullptr || node.op.as<Reshape>() != nullptr;
    for (const ValueId input : node.inputs | std::views::take(has_one_source ? 1 : node.inputs.size())) {
      if (input && score_count(net.shape(input)) == count) per_score.insert(input);
    }
  }
  return nodes;
}

/// The variables of the head, as they are for so many scores.
std::map<std::string, Variable> resized_variables(const Graph& net, ValueId scores, int64_t count) {
  const int64_t before = score_count(net.shape(scores));
  std::map<std::string, Variable> variables;
  for (const Node* node : nodes_of_head(net, scores)) {
    for (const ValueId input : node->inputs) {
      if (!input || net.variable(input) == nullptr) continue;
      Variable variable = *net.variable(input);
      const std::vector<int64_t>& dims = variable.shape.dims();
      const std::optional<int> axis = input == node->input(1) ? output_axis(net, *node) : std::nullopt;
      if (input == node->input(1) && upsamples_scores(net, *node)) {
        variable.shape = variable.shape.with(0, count).with(1, 1);
        variable.filler = {.kind = Filler::Kind::bilinear};
      } else if (const auto found = std::ranges::find(dims, before); axis || found != dims.end()) {
        variable.shape = variable.shape.with(axis.value_or(found - dims.begin()), count);
        // PyTorch's uniform weights are larger, and their noise outlasts a short fine-tuning.
        if (axis && variable.filler.kind == Filler::Kind::uniform) variable.filler = kHeadFiller;
      }
      variables.emplace(variable.name, variable);
    }
  }
  return variables;
}

}  // namespace

Head head_of(const Graph& net, ValueId scores) {
  Head head;
  const std::vector<const Node*> nodes = nodes_of_head(net, scores);
  for (const Node* node : std::views::reverse(nodes)) {
    const size_t known = head.variables.size();
    for (const ValueId input : node->inputs) {
      if (input && net.variable(input) != nullptr) head.variables.insert(net.variable(input)->name);
    }
    if (head.variables.size() > known) head.layers.push_back(node->origin.layer);
  }
  return head;
}

Graph with_score_count(const Graph& net, ValueId scores, int64_t count) {
  const int64_t before = score_count(net.shape(scores));
  if (count == before) return net;
  const std::map<std::string, Variable> variables = resized_variables(net, scores, count);
  std::set<ValueId> results;
  for (const Node* node : nodes_of_head(net, scores)) results.insert(node->outputs[0]);

  const auto resize_variable = [&](Variable& variable) {
    if (const auto found = variables.find(variable.name); found != variables.end()) variable = found->second;
  };
  const auto resize_node = [&](Node& node) {
    const bool follows = results.contains(node.input(0));
    if (follows) results.insert(node.outputs[0]);
    if (!results.contains(node.outputs[0])) return;
    if (const auto* reshape = node.op.as<Reshape>(); reshape != nullptr && follows) {
      Reshape op = *reshape;
      if (op.dims.size() > 1 && op.dims[1] == before) op.dims[1] = count;
      node.op = op;
    } else if (upsamples_scores(net, node)) {
      Deconvolution op = *node.op.as<Deconvolution>();
      op.groups = count;
      node.op = op;
    }
  };
  return in_context(fmt::format("the net's head cannot be changed from {} scores to {}", before, count), [&] {
    const Node* own = net.producer(scores);
    if (own == nullptr) throw InputError("no layer computes them");
    Graph resized = revise(net, {.variable = resize_variable, .node = resize_node});
    const Node& last = resized.nodes()[net[scores].producer];
    const auto place = std::ranges::find(own->outputs, scores) - own->outputs.begin();
    if (score_count(resized.shape(last.outputs[place])) != count) {
      throw InputError("{} does not take that number from an inner product or a convolution", last.origin);
    }
    return resized;
  });
}

}  // namespace convoy
