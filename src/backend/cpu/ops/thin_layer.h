#pragma once

#include "backend/cpu/lowering.h"

namespace convoy::cpu {

/// An inner product of few samples, with weights [outputs, inputs]. Each weight is used so few times that packing it,
/// as a general matrix product does, would cost more than the arithmetic; here the weights stream past once, in place.
struct ThinLayer {
  int64_t samples = 0;
  int64_t inputs = 0;
  int64_t outputs = 0;

  bool applies() const;

  void add_forward(Lowering& lowering, Slot x, Slot w, Slot bias, Slot y) const;
  void add_input_gradient(Lowering& lowering, Slot dy, Slot w, Slot dx) const;
  void add_weight_gradient(Lowering& lowering, Slot dy, Slot x, Slot dw) const;
};

}  // namespace convoy::cpu
