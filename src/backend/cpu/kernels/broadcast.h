#pragma once

#include <cstdint>

#include "graph/ops/binary.h"

// Kernels on matrices whose operands may repeat along the rows, the columns or both.

namespace convoy::cpu::kernels {

/// Element [row, column] is at first[row · pitch + column · step], where the step is 0 or 1.
struct Operand {
  float* first = nullptr;
  int64_t pitch = 0;
  int64_t step = 0;
};

struct Tile {
  Operand a;
  Operand b;
  Operand y;
  int64_t rows = 0;
  int64_t columns = 0;
};

/// y = op(a, b), where y does not repeat, and may be either of the others.
void binary(const Binary& op, const Tile& tile);
void binary_derivative(const BinaryDerivative& op, const Tile& tile);

/// y += a · b, where a does not repeat, and b may be absent. An element of y that repeats takes all its terms.
void add_products(const Tile& tile);

}  // namespace convoy::cpu::kernels
