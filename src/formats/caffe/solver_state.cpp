#include "formats/caffe/solver_state.h"

#include <algorithm>
#include <set>

#include "core/error.h"
#include "core/names.h"
#include "formats/caffe/blobs.h"
#include "formats/caffe/stored_layers.h"
#include "graph/training.h"

namespace convoy::caffe {
namespace {

struct History {
  std::string layer;
  Shape shape;
  std::string variable;  ///< Empty where the blob does not learn.
};

/// In the order of the file.
std::vector<History> histories_of(const Graph& net, const Optimizer& optimizer) {
  const std::vector<StoredLayer> layers = stored_layers(net);
  std::vector<History> histories;
  for (int index = 0; index < optimizer.histories(); ++index) {
    std::set<const Variable*> seen;
    for (const StoredLayer& layer : layers) {
      for (const Variable* blob : layer.blobs) {
        if (blob == nullptr) {
          histories.push_back({layer.name, {1}});
        } else if (seen.insert(blob).second) {
          histories.push_back({layer.name, blob->shape, blob->learns() ? history_name(blob->name, index) : ""});
        }
      }
    }
  }
  return histories;
}

/// As Caffe has it after this many iterations.
int64_t rate_step(const Schedule& schedule, int64_t iterations) {
  if (schedule.policy == Schedule::Policy::step) return (iterations - 1) / schedule.step_size;
  return std::ranges::count_if(schedule.steps, [&](int64_t step) { return step < iterations; });
}

}  // namespace

SolverState read_solver_state(const std::filesystem::path& file) {
  proto::SolverState message;
  read_message(file, ".solverstate", message);
  if (!message.has_iter() || message.history().empty()) {
    throw InputError("{}: it is not a .solverstate file; to start from weights, give them as --weights", file.string());
  }
  SolverState state{message.iter(), message.current_step(), message.learned_net()};
  state.histories.reserve(message.history_size());
  for (proto::BlobProto& blob : *message.mutable_history()) {
    state.histories.push_back(in_context(file.string(), [&] { return take_tensor(blob); }));
  }
  return state;
}

std::string write_solver_state(const SolverState& state) {
  proto::SolverState message;
  message.set_iter(static_cast<int32_t>(state.iteration));
  message.set_current_step(static_cast<int32_t>(state.rate_step));
  message.set_learned_net(state.weights);
  std::string bytes = message.SerializeAsString();
  // Messages that are joined merge, so only one history need be copied at a time.
  for (const Tensor& history : state.histories) {
    proto::SolverState part;
    store(history, *part.add_history());
    if (bytes.size() + part.ByteSizeLong() > kMaxFileBytes || !part.AppendToString(&bytes)) {
      throw InputError("the optimizer's state is beyond the 2 GiB of a .solverstate");
    }
  }
  return bytes;
}

SolverState make_solver_state(const Graph& net, const Recipe& recipe, int64_t iteration,
                              const std::function<Tensor(const std::string&)>& read) {
  SolverState state{iteration, rate_step(recipe.schedule, iteration)};
  for (const History& history : histories_of(net, recipe.optimizer)) {
    state.histories.push_back(history.variable.empty() ? Tensor::filled(history.shape, 0) : read(history.variable));
  }
  return state;
}

TensorMap name_histories(std::vector<Tensor> histories, const Graph& net, const Optimizer& optimizer) {
  const std::vector<History> wanted = histories_of(net, optimizer);
  if (histories.size() != wanted.size()) {
    throw InputError(
        "it has {} histories, but {} on this net has {}; to start from its weights, give them as --weights",
        histories.size(), name_of(optimizer.rule), wanted.size());
  }
  TensorMap named;
  for (size_t i = 0; i < wanted.size(); ++i) {
    const auto& [layer, shape, variable] = wanted[i];
    if (!same_but_for_leading_ones(histories[i].shape, shape)) {
      throw InputError("history {} has shape {}, but belongs to a blob of shape {} in layer \"{}\"", i,
                       histories[i].shape, shape, layer);
    }
    if (!variable.empty()) named[variable] = {shape, std::move(histories[i].values)};
  }
  return named;
}

}  // namespace convoy::caffe
