#pragma once

#include <cstdint>
#include <map>
#include <stdexcept>
#include <string>
#include <string_view>

#include "core/error.h"
#include "core/tensor.h"
#include "graph/graph.h"

// What every back end refuses, in the same words. All is inline, since the plug-in links nothing of this folder.

namespace convoy {

/// `known` is the shape that an earlier graph gave the variable.
inline void check_same_shape(const Variable& variable, const Shape& known) {
  if (known != variable.shape) {
    throw InputError("\"{}\" has shape {} in one net and {} in another", variable.name, known, variable.shape);
  }
}

inline void check_writable(const std::string& variable, const Shape& shape, const Tensor& tensor) {
  if (tensor.shape != shape || std::ssize(tensor.values) != shape.elements()) {
    throw InputError("\"{}\" has shape {}, and cannot take values of shape {}", variable, shape, tensor.shape);
  }
}

template <typename Stored>
const Stored& stored_variable(const std::map<std::string, Stored>& variables, const std::string& name) {
  const auto found = variables.find(name);
  if (found == variables.end()) throw std::logic_error(fmt::format("no compiled graph has a variable \"{}\"", name));
  return found->second;
}

/// For a label or an index that a run meets. The loader has checked those that come straight from the data, but not
/// those that the net computes.
[[noreturn]] inline void refuse_index(const Origin& origin, std::string_view noun, float value, int64_t bound) {
  throw InputError("{}: {} {} is not a whole number from 0 to {}", origin, noun, value, bound - 1);
}

}  // namespace convoy
