#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/shape.h"

namespace convoy {

/// An fp32 array on the host, in row-major order: how numbers pass between files, back ends and tests.
struct Tensor {
  Shape shape;
  std::vector<float> values;

  static Tensor filled(const Shape& shape, float value) { return {shape, std::vector<float>(shape.elements(), value)}; }

  bool operator==(const Tensor&) const = default;
};

using TensorMap = std::map<std::string, Tensor>;

}  // namespace convoy
