#pragma once

#include <optional>
#include <string>

#include "formats/onnx/document.h"
#include "graph/graph.h"

namespace convoy::onnx {

/// Random numbers on their way to becoming a dropout mask, which is how PyTorch exports stochastic depth.
struct Noise {
  std::optional<float> kept;  ///< The share of the mask that is not zero. Without it, uniform numbers in [0, 1).
  float factor = 1;           ///< The value of those elements.
};

/// What a tensor of the file stands for: a value of the graph, numbers that are known, or noise.
struct Operand {
  Shape shape;
  ValueId value;
  bool is_integer = false;
  /// Whether `value` was cast to integers, which the graph cannot do, so only a Gather may read it.
  bool is_rounded = false;

  ArrayPtr array;           ///< In its own shape, which may differ from `shape`.
  std::string initializer;  ///< The name of `array`, if it is one.
  bool transposed = false;  ///< Whether this is the transpose of that matrix.

  std::optional<Noise> noise;

  static Operand known(ArrayPtr array) {
    return {.shape = array->shape, .is_integer = array->is_integer, .array = std::move(array)};
  }
};

}  // namespace convoy::onnx
