#include "train/state.h"

#include <algorithm>
#include <cstring>
#include <string>
#include <utility>
#include <vector>

#include "graph/training.h"
#include "storage/checksum.h"

namespace convoy {
namespace {

using Role = Variable::Role;

std::vector<Variable> state_of(const Engine& engine) {
  return engine.variables({Role::parameter, Role::statistic, Role::history});
}

/// Every rank's value of each statistic, along a new first axis.
TensorMap gather_statistics(Engine& engine) {
  const std::vector<Variable> variables = engine.variables({Role::statistic});
  std::string own;
  for (const Variable& variable : variables) own += bytes_of(engine.backend().read(variable.name).values);
  const std::vector<std::string> parts = engine.ranks().gather_all(own);

  TensorMap statistics;
  int64_t offset = 0;
  for (const Variable& variable : variables) {
    Tensor& all = statistics[variable.name] = Tensor::filled(Shape{engine.ranks().size()} + variable.shape, 0);
    const int64_t length = variable.shape.elements();
    for (int64_t rank = 0; rank < std::ssize(parts); ++rank) {
      std::memcpy(all.values.data() + rank * length, parts[rank].data() + offset, float_bytes(length));
    }
    offset += float_bytes(length);
  }
  return statistics;
}

Shape stored_shape(const Variable& variable, int ranks) {
  return variable.role == Role::statistic ? Shape{ranks} + variable.shape : variable.shape;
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

/// A variable's tensor as a checkpoint of this job's ranks would have it.
Tensor read_for_ranks(Engine& engine, const SafetensorsFile& file, bool is_stored, const Variable& variable) {
  const Shape wanted = stored_shape(variable, engine.ranks().size());
  // A test net that is new to the run may have variables of its own, which keep their first values.
  Tensor tensor = is_stored ? file.read(variable.name) : engine.backend().read(variable.name);
  if (tensor.shape == wanted) return tensor;

  const Tensor each = weight_in(std::move(tensor), variable);
  if (each.shape != variable.shape) {
    throw InputError("{}: \"{}\" has shape {}, but {} in the net", file.path().string(), variable.name, each.shape,
                     variable.shape);
  }
  Tensor all{wanted, {}};
  for (int rank = 0; rank < engine.ranks().size(); ++rank) {
    all.values.insert(all.values.end(), each.values.begin(), each.values.end());
  }
  return all;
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

TensorStream gather_state(Engine& engine) {
  TensorStream state{.fetch = [&backend = engine.backend(), statistics = gather_statistics(engine)](const auto& name) {
    return statistics.contains(name) ? statistics.at(name) : backend.read(name);
  }};
  for (const Variable& variable : state_of(engine)) {
    state.shapes[variable.name] = stored_shape(variable, engine.ranks().size());
  }
  return state;
}

int64_t state_bytes(Engine& engine) {
  int64_t elements = 0;
  for (const Variable& variable : state_of(engine))
    elements += stored_shape(variable, engine.ranks().size()).elements();
  return float_bytes(elements);
}

void restore_state(Engine& engine, const std::optional<Checkpoint>& checkpoint) {
  const int rank = engine.ranks().rank();
  const ShapeMap stored = checkpoint ? checkpoint->file.shapes() : ShapeMap();
  for (const Variable& variable : state_of(engine)) {
    // The sum is a broadcast: to add -0 changes no bit of any number, where +0 would change -0.
    Tensor tensor = checkpoint ? read_for_ranks(engine, checkpoint->file, stored.contains(variable.name), variable)
                               : Tensor::filled(stored_shape(variable, engine.ranks().size()), -0.0F);
    engine.ranks().sum(tensor.values);
    if (variable.role == Role::statistic) tensor = mean_of(tensor, {rank, rank + 1});
    engine.backend().write(variable.name, tensor);
  }
}

Tensor weight_in(Tensor stored, const Variable& variable) {
  const bool is_of_ranks =
      variable.role == Role::statistic && stored.shape.rank() > 0 && stored.shape.slice(1) == variable.shape;
  if (is_of_ranks) return mean_of(stored, {0, stored.shape[0]});
  return stored;
}

TensorMap weights_in(TensorMap state, const Graph& net) {
  std::erase_if(state, [](const auto& item) { return is_history_name(item.first); });
  for (const Variable& variable : net.variables()) {
    const auto found = state.find(variable.name);
    if (found != state.end()) found->second = weight_in(std::move(found->second), variable);
  }
  return state;
}

}  // namespace convoy
