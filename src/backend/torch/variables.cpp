#include "backend/torch/variables.h"

#include <ATen/ops/zeros.h>

#include <algorithm>
#include <stdexcept>

#include "backend/refusals.h"

namespace convoy::aten {
namespace {

/// Each gradient starts on a boundary that vector loads accept.
int64_t footprint(const Variable& variable) { return round_up(variable.shape.elements(), 16); }

bool is_gradient(const Variable& variable) { return variable.role == Variable::Role::gradient; }

}  // namespace

void Variables::add(const Graph& graph, const at::TensorOptions& floats) {
  int64_t block_size = 0;
  for (const Variable& variable : graph.variables()) {
    if (const auto known = tensors_.find(variable.name); known != tensors_.end()) {
      check_same_shape(variable, Shape(known->second.sizes().vec()));
    } else if (is_gradient(variable)) {
      block_size += footprint(variable);
    }
  }

  const at::Tensor block = at::zeros({block_size}, floats);
  for (int64_t offset = 0; const Variable& variable : graph.variables()) {
    if (tensors_.contains(variable.name)) continue;
    if (is_gradient(variable)) {
      tensors_[variable.name] = block.narrow(0, offset, variable.shape.elements()).view(variable.shape.dims());
      offset += footprint(variable);
    } else {
      tensors_[variable.name] = at::zeros(variable.shape.dims(), floats);
    }
  }
}

const at::Tensor& Variables::at(const std::string& name) const { return stored_variable(tensors_, name); }

std::span<float> Variables::gradients(const Graph& graph) const {
  const auto first = std::ranges::find_if(graph.variables(), is_gradient);
  if (first == graph.variables().end()) return {};
  const c10::Storage& block = at(first->name).storage();
  for (const Variable& variable : graph.variables()) {
    if (is_gradient(variable) && !at(variable.name).storage().is_alias_of(block)) {
      throw std::logic_error("graphs that share some gradients must share them all");
    }
  }
  return {static_cast<float*>(block.mutable_data()), block.nbytes() / sizeof(float)};
}

size_t Variables::end_of(const Variable& gradient) const {
  return at(gradient.name).storage_offset() + footprint(gradient);
}

}  // namespace convoy::aten
