#include "train/state.h"

#include <algorithm>
#include <cstring>

#include "train/weights.h"

namespace convoy {
namespace {

using Role = Variable::Role;

/// Every rank's value of a variable, along a new first axis.
Tensor gather(Engine& engine, const Variable& variable) {
  const std::vector<float> own = engine.backend().read(variable.name).values;
  const std::string bytes(reinterpret_cast<const char*>(own.data()), own.size() * sizeof(float));
  Tensor all = Tensor::filled(Shape{engine.ranks().size()} + variable.shape, 0);
  float* next = all.values.data();
  for (const std::string& part : engine.ranks().gather_all(bytes)) {
    std::memcpy(next, part.data(), bytes.size());
    next += own.size();
  }
  return all;
}

/// The mean of some of the tensors that stand along the first axis.
Tensor mean_of(const Tensor& all, Range rows) {
  Tensor mean = Tensor::filled(all.shape.slice(1), 0);
  const int64_t length = std::ssize(mean.values);
  for (int64_t i = 0; i < length; ++i) {
    double total = 0;
    for (int64_t row = rows.begin; row < rows.end; ++row) total += all.values[row * length + i];
    mean.values[i] = static_cast<float>(total / static_cast<double>(rows.size()));
  }
  return mean;
}

}  // namespace

AveragedStatistics::AveragedStatistics(Engine& engine) : backend_(engine.backend()) {
  if (engine.ranks().size() == 1) return;
  std::vector<double> totals;
  for (const Variable& variable : engine.variables({Role::statistic})) {
    const Tensor& own = own_[variable.name] = backend_.read(variable.name);
    totals.insert(totals.end(), own.values.begin(), own.values.end());
  }
  engine.ranks().sum(totals);
  auto next = totals.begin();
  for (const auto& [name, own] : own_) {
    Tensor mean = own;
    for (float& value : mean.values) value = static_cast<float>(*next++ / engine.ranks().size());
    backend_.write(name, mean);
  }
}

AveragedStatistics::~AveragedStatistics() {
  for (const auto& [name, own] : own_) backend_.write(name, own);
}

void save_state(Engine& engine, const CheckpointStore& store, int64_t iteration, const Metadata& metadata) {
  TensorMap statistics;
  for (const Variable& variable : engine.variables({Role::statistic})) {
    statistics[variable.name] = gather(engine, variable);
  }
  if (engine.ranks().rank() != 0) return;

  TensorStream state = TensorStream::of(statistics);
  for (const Variable& variable : engine.variables({Role::parameter, Role::history})) {
    state.shapes[variable.name] = variable.shape;
  }
  state.fetch = [&](const std::string& name) {
    Tensor tensor = statistics.contains(name) ? statistics[name] : engine.backend().read(name);
    if (all_finite(tensor.values)) return tensor;
    throw DivergedError(
        "\"{}\" is not finite after iteration {}, so training stopped without saving it. Try a lower base_lr", name,
        iteration);
  };
  store.save(iteration, state, metadata);
}

void restore_state(Engine& engine, const Checkpoint& checkpoint) {
  const int rank = engine.ranks().rank();
  const ShapeMap stored = checkpoint.file.shapes();
  for (const Variable& variable : engine.variables({Role::parameter, Role::statistic, Role::history})) {
    if (!stored.contains(variable.name)) continue;  // Only a test net that is new to the run has it.
    Tensor tensor = checkpoint.file.read(variable.name);
    if (variable.role == Role::statistic && tensor.shape.rank() > 0) {
      const int64_t ranks = tensor.shape[0];
      tensor = mean_of(tensor, ranks == engine.ranks().size() ? Range{rank, rank + 1} : Range{0, ranks});
    }
    if (tensor.shape != variable.shape) {
      throw InputError("{}: \"{}\" has shape {}, but {} in the net", checkpoint.file.path().string(), variable.name,
                       tensor.shape, variable.shape);
    }
    engine.backend().write(variable.name, tensor);
  }
}

TensorMap weights_in(TensorMap state, const Graph& net) {
  std::erase_if(state, [](const auto& item) { return item.first.find(":history") != std::string::npos; });
  for (const Variable& variable : net.variables()) {
    const auto found = state.find(variable.name);
    if (found == state.end() || variable.role != Role::statistic) continue;
    Tensor& stored = found->second;
    if (stored.shape.rank() > 0 && stored.shape.slice(1) == variable.shape)
      stored = mean_of(stored, {0, stored.shape[0]});
  }
  return state;
}

}  // namespace convoy
