#pragma once

#include <string>

#include "backend/cpu/fused_ops.h"
#include "backend/cpu/kernels/finish.h"
#include "backend/cpu/kernels/prefetch.h"
#include "backend/cpu/lowering.h"
#include "backend/cpu/ops/reductions.h"

namespace convoy::cpu {

/// Where the results of a Fused node go, and what its epilogue does to them on the way.
struct Destination {
  Rows output;
  int64_t pixels = 0;
  int64_t channels = 0;
  Slot bias;
  Slot scale;
  Slot shift;
  Slot addend;
  Slot witness;
  std::optional<Rectifier> rectifier;
  bool pools = false;
  Slot choices;
  Slot moments;
  Slot partner;
  Slot centre;
  Slot sums;

  /// Of the node at hand. Its output takes the memory of input `over`, if it can.
  static Destination of(Lowering& lowering, const Epilogue& epilogue, Epilogue::Input over = Epilogue::kAddend);

  /// Whether results are stored as they are, in a dense tensor.
  bool is_plain_store() const;
  /// For profiles: " + bias + rectifier".
  std::string describe() const;

  /// Adds a step that produces results: `body` hands them to kernels::finish(). A node may have several such steps,
  /// unless it has moments or sums.
  void add(Lowering& lowering, Step step, std::function<void(const Task&, const kernels::Finish&)> body) const;
  /// Adds the step for results that lie in a dense tensor already, which may be the output.
  void add_from(Lowering& lowering, Slot results) const;
};

/// Queues what finishing some channels of `rows` runs of `length` pixels, `step` pixels apart, will touch.
void prefetch_destination(kernels::Prefetch& prefetch, const kernels::Finish& finish, Range channels, int64_t first,
                          int64_t length, int64_t rows = 1, int64_t step = 0);

}  // namespace convoy::cpu
