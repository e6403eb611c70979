#include "train/weights.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "checkpoint/model_file.h"
#include "core/finite.h"
#include "core/plural.h"
#include "formats/onnx/read.h"
#include "graph/revision.h"
#include "graph/zoo/pytorch.h"
#include "train/caffe_files.h"
#include "train/file_kinds.h"
#include "train/state.h"

namespace convoy {
namespace {

/// Adds the layer of a variable named LAYER.KIND.
void add_layer(std::vector<std::string>& layers, const std::string& variable) {
  const std::string layer = variable.substr(0, variable.rfind('.'));
  if (std::ranges::count(layers, layer) == 0) layers.push_back(layer);
}

caffe::Weights match_by_name(TensorMap stored, const Graph& graph) {
  caffe::Weights weights;
  for (const Variable& variable : graph.variables()) {
    auto entry = stored.extract(variable.name);
    add_layer(entry ? weights.loaded : weights.fresh, variable.name);
    if (!entry) continue;
    if (entry.mapped().shape != variable.shape) {
      throw InputError("\"{}\" has shape {} here, but {} in the net; rename the layer to train it afresh",
                       variable.name, entry.mapped().shape, variable.shape);
    }
    weights.variables.insert(std::move(entry));
  }
  for (const auto& [name, tensor] : stored) add_layer(weights.skipped, name);
  if (weights.loaded.empty()) throw InputError("none of its layers has the name of one in the net");
  return weights;
}

caffe::Weights read_any_weights(const std::filesystem::path& file, const Graph& graph) {
  if (file.extension() == ".solverstate")
    throw InputError("{}: is a solver's state; give it as --snapshot, or its .caffemodel as --weights", file.string());
  if (!is_model(file) && !is_onnx(file)) {
    refuse_torch_archive(file);
    return read_caffe_weights(file, graph);
  }
  TensorMap stored = is_onnx(file) ? onnx::read(file, ignore_notice).weights : weights_in(read_weights(file), graph);
  if (is_state_dict(file)) stored = zoo::from_state_dict(std::move(stored), graph);
  return in_context(file.string(), [&] { return match_by_name(std::move(stored), graph); });
}

/// Hides the head from the file under other names.
caffe::Weights read_without_head(const std::filesystem::path& file, const Graph& graph, const Head& head) {
  const std::string mark = "new ";
  const auto rename_variable = [&](Variable& variable) {
    if (head.variables.contains(variable.name)) variable.name.insert(0, mark);
  };
  const auto rename_layer = [&](Node& node) {
    if (std::ranges::count(head.layers, node.origin.layer) != 0) node.origin.layer.insert(0, mark);
  };
  caffe::Weights weights = read_any_weights(file, revise(graph, {.variable = rename_variable, .node = rename_layer}));
  std::vector<std::string> names = head.layers;
  for (const std::string& variable : head.variables) add_layer(names, variable);
  std::erase_if(weights.skipped, [&](const std::string& layer) { return std::ranges::count(names, layer) != 0; });
  std::erase_if(weights.fresh, [&](const std::string& layer) { return layer.starts_with(mark); });
  return weights;
}

caffe::Weights read_fitting_weights(const std::filesystem::path& file, const Graph& graph, const Head& head,
                                    bool is_new, const Notify& notify) {
  try {
    if (!is_new) return read_any_weights(file, graph);
  } catch (const InputError&) {
    if (head.variables.empty()) throw;
  }
  caffe::Weights weights = read_without_head(file, graph, head);
  notify(fmt::format("{}: its head is for other classes, so these start fresh: {}", file.string(),
                     fmt::join(head.layers, ", ")));
  return weights;
}

Random draws_for(const std::string& variable, uint64_t seed) { return Random(seed).fork("filler").fork(variable); }

}  // namespace

TensorMap load_weights(const std::vector<std::filesystem::path>& files, const Graph& graph, const Notify& notify,
                       const Head& head, bool is_new) {
  constexpr size_t kLoadedShown = 12;  // The others are the surprises, and are all shown.
  TensorMap all;
  std::vector<std::string> fresh;
  for (const std::filesystem::path& file : files) {
    caffe::Weights weights = read_fitting_weights(file, graph, head, is_new, notify);
    notify(fmt::format("{}: loaded {}", file.string(), abridged(weights.loaded, kLoadedShown)));
    if (!weights.skipped.empty()) {
      notify(fmt::format("{}: skipped, as the net lacks them: {}", file.string(), fmt::join(weights.skipped, ", ")));
    }
    if (all.empty()) fresh = weights.fresh;
    std::erase_if(fresh, [&](const std::string& layer) { return std::ranges::count(weights.fresh, layer) == 0; });
    for (auto& [name, tensor] : weights.variables) {
      if (!all_finite(tensor.values)) throw InputError("{}: \"{}\" is not finite", file.string(), name);
      all[name] = std::move(tensor);
    }
  }
  if (!fresh.empty()) notify(fmt::format("fresh, as the weights lack them: {}", fmt::join(fresh, ", ")));
  return all;
}

void initialize(Engine& engine, const TensorMap& given, uint64_t seed) {
  for (const auto& [name, variable] : engine.variables()) {
    if (const auto found = given.find(name); found != given.end()) {
      engine.backend().write(name, found->second);
    } else if (variable.filler.kind != Filler::Kind::constant || variable.filler.value != 0) {
      engine.backend().fill(variable, draws_for(name, seed));
    }
  }
}

void fill_missing(TensorMap& weights, const Graph& graph, uint64_t seed) {
  for (const Variable& variable : graph.variables()) {
    if (weights.contains(variable.name)) continue;
    weights[variable.name] = variable.filler.fill(variable.shape, draws_for(variable.name, seed));
  }
}

}  // namespace convoy
