#pragma once

#include <vector>

#include "core/error.h"
#include "graph/op.h"

namespace convoy {

/// A tensor that is part of the graph, and is stored in its text: no weights are needed to supply it. () → y
struct Constant {
  static constexpr std::string_view kName = "Constant";
  static constexpr int64_t kMaxElements = int64_t{1} << 20;

  Shape shape;
  std::vector<float> values;  ///< In row-major order.

  Shapes infer(const InputShapes& in) const {
    in.expect_count(0, 0);
    if (shape.elements() < 1 || shape.elements() > kMaxElements) {
      throw InputError("a constant must have 1 to {} elements, but has shape {}", kMaxElements, shape);
    }
    if (std::ssize(values) != shape.elements()) {
      throw InputError("a constant of shape {} has {} values", shape, values.size());
    }
    return {shape};
  }
  void fields(auto&& visit) {
    visit("shape", shape);
    visit("values", values);
  }
};

}  // namespace convoy
