#include "graph/tuning.h"

#include <fmt/ranges.h>
#include <fnmatch.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "core/error.h"
#include "core/words.h"
#include "graph/ops/batch_norm.h"
#include "graph/ops/deconvolution.h"
#include "graph/revision.h"

namespace convoy {
namespace {

bool matches(const std::string& pattern, const std::string& name) {
  const auto covers = [&](const char* ending) { return fnmatch((pattern + ending).c_str(), name.c_str(), 0) == 0; };
  return pattern == name || covers("") || covers("[./]*");
}

/// Each variable with the layer that reads it, in the net's order.
std::vector<std::pair<std::string, std::string>> variables_with_layers(const Graph& net) {
  std::vector<std::pair<std::string, std::string>> pairs;
  for (const Node& node : net.nodes()) {
    for (const ValueId input : node.inputs) {
      if (input && net.variable(input) != nullptr) pairs.emplace_back(net.variable(input)->name, node.origin.layer);
    }
  }
  return pairs;
}

/// The first parts of the variables' names, each once.
std::vector<std::string> stems_of(const Graph& net) {
  constexpr size_t kMost = 20;
  std::vector<std::string> stems;
  for (const Variable& variable : net.variables()) {
    const std::string stem = variable.name.substr(0, variable.name.find_first_of("./", 1));
    if (stems.size() < kMost && std::ranges::count(stems, stem) == 0) stems.push_back(stem);
  }
  return stems;
}

bool has_statistics_among(const Graph& net, const Node& norm, const std::set<std::string>& variables) {
  const Variable* mean = net.variable(norm.inputs[BatchNorm::kMean]);
  return mean != nullptr && variables.contains(mean->name);
}

}  // namespace

Graph with_sound_fillers(const Graph& net, const Head& head) {
  std::set<std::string> upsampling;
  for (const Node& node : net.nodes()) {
    const Variable* weight = node.op.as<Deconvolution>() != nullptr ? net.variable(node.inputs[1]) : nullptr;
    if (weight != nullptr && !weight->learns() && weight->shape[1] == 1) upsampling.insert(weight->name);
  }
  return revise(net, {.variable = [&](Variable& variable) {
                  Filler& filler = variable.filler;
                  if (variable.shape.rank() < 2 || filler.kind != Filler::Kind::constant || filler.value != 0) return;
                  if (upsampling.contains(variable.name)) {
                    filler = {.kind = Filler::Kind::bilinear};
                  } else if (head.variables.contains(variable.name)) {
                    filler = kHeadFiller;
                  } else {
                    filler = {.kind = Filler::Kind::msra};
                  }
                }});
}

Graph with_live_statistics(const Graph& net, bool thaw, const Head& fresh) {
  return revise(net, {.node = [&](Node& node) {
                  const auto* norm = node.op.as<BatchNorm>();
                  if (norm == nullptr || net.variable(node.inputs[BatchNorm::kMean]) == nullptr) return;
                  node.op = BatchNorm{
                      .training = norm->training || thaw || has_statistics_among(net, node, fresh.variables),
                      .epsilon = norm->epsilon,
                      .keep = node.input(BatchNorm::kCount) ? std::min(norm->keep, BatchNorm{}.keep) : norm->keep};
                }});
}

std::set<std::string> variables_named(const Graph& net, std::string_view list, const Head& head) {
  const auto pairs = variables_with_layers(net);
  std::set<std::string> named;
  for (const auto item : std::views::split(list, ',')) {
    const std::string pattern(trimmed(std::string_view(item.begin(), item.end()), " "));
    bool is_found = false;
    for (const auto& [variable, layer] : pairs) {
      const bool is_named = pattern == "body" ? !head.variables.contains(variable)
                                              : matches(pattern, variable) || matches(pattern, layer);
      if (!is_named || pattern.empty()) continue;
      named.insert(variable);
      is_found = true;
    }
    if (!is_found) {
      throw InputError("{:?} names no layer with weights; their names begin with {}", pattern,
                       fmt::join(stems_of(net), ", "));
    }
  }
  return named;
}

Graph with_rate_factor(const Graph& net, const std::set<std::string>& variables, float factor) {
  const auto scale = [&](Variable& variable) {
    if (variables.contains(variable.name) && variable.learns()) variable.rate_multiplier *= factor;
  };
  const auto hold = [&](Node& node) {
    const auto* norm = node.op.as<BatchNorm>();
    if (factor != 0 || norm == nullptr || !has_statistics_among(net, node, variables)) return;
    node.op = BatchNorm{.training = false, .epsilon = norm->epsilon, .keep = norm->keep};
  };
  return revise(net, {.variable = scale, .node = hold});
}

// Normalizations start as the identity, and so do the biases that they are folded into. Other weights are uniform
// within ±1/√fan-in, which any training soon takes some of them beyond.
bool look_untrained(const TensorMap& weights) {
  int64_t vectors = 0;
  int64_t even_vectors = 0;
  bool within_bounds = true;
  for (const auto& [name, tensor] : weights) {
    const auto [least, most] = std::ranges::minmax(tensor.values);
    if (tensor.shape.rank() == 1 && tensor.shape[0] > 1) {
      ++vectors;
      even_vectors += least == most ? 1 : 0;
    } else if (tensor.shape.rank() > 1) {
      const auto fan = static_cast<float>(tensor.shape.elements(1));
      within_bounds = within_bounds && std::max(-least, most) * std::sqrt(fan) <= 1.0001F;
    }
  }
  return within_bounds || 2 * even_vectors > vectors;
}

}  // namespace convoy
