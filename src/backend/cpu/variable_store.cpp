#include "backend/cpu/variable_store.h"

#include <algorithm>
#include <stdexcept>

#include "backend/refusals.h"

namespace convoy::cpu {
namespace {

int64_t footprint(const Shape& shape) { return round_up(shape.elements(), kLineFloats); }

/// In the order of their declaration. That of their values could differ between ranks whose batches do.
std::vector<const Variable*> gradient_variables(const Graph& graph) {
  std::vector<const Variable*> gradients;
  for (const Variable& variable : graph.variables()) {
    if (variable.role == Variable::Role::gradient) gradients.push_back(&variable);
  }
  return gradients;
}

}  // namespace

void VariableStore::add(const Graph& graph) {
  std::vector<const Variable*> others;
  for (const Variable& variable : graph.variables()) {
    if (entries_.contains(variable.name)) check_same_shape(variable, at(variable.name).shape);
    if (variable.role != Variable::Role::gradient) others.push_back(&variable);
  }
  add_block(std::move(others));
  add_block(gradient_variables(graph));
}

void VariableStore::add_block(std::vector<const Variable*> variables) {
  std::erase_if(variables, [&](const Variable* variable) { return entries_.contains(variable->name); });
  int64_t total = 0;
  for (const Variable* variable : variables) total += footprint(variable->shape);
  if (total == 0) return;
  std::span<float> rest = blocks_.emplace_back(total).floats();
  for (const Variable* variable : variables) {
    entries_[variable->name] = {variable->shape, rest.first(variable->shape.elements())};
    rest = rest.subspan(footprint(variable->shape));
  }
}

const VariableStore::Entry& VariableStore::at(const std::string& name) const { return stored_variable(entries_, name); }

std::span<float> VariableStore::gradients(const Graph& graph) const {
  float* first = nullptr;
  float* last = nullptr;
  int64_t total = 0;
  for (const Variable* variable : gradient_variables(graph)) {
    float* begin = at(variable->name).values.data();
    first = first == nullptr ? begin : std::min(first, begin);
    last = std::max(last, begin + footprint(variable->shape));
    total += footprint(variable->shape);
  }
  if (last - first != total) throw std::logic_error("graphs that share some gradients must share them all");
  return {first, last};
}

}  // namespace convoy::cpu
