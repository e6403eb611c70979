#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "backend/backend.h"
#include "backend/cpu/division.h"
#include "core/collective.h"

namespace convoy::cpu {

/// A place in a buffer. Steps hold slots, not pointers: addresses come later, from the memory planner.
struct Slot {
  int buffer = -1;
  int64_t offset = 0;

  explicit operator bool() const { return buffer >= 0; }
  Slot operator+(int64_t floats) const { return {buffer, offset + floats}; }
  bool operator==(const Slot&) const = default;
};

struct Buffer {
  enum class Kind : uint8_t { arena, input, variable, output };

  Kind kind = Kind::arena;
  int index = 0;  ///< Among the graph's inputs, variables or outputs.
  int64_t floats = 0;
  Range stages;        ///< From the first that uses it to the last.
  int64_t offset = 0;  ///< In the arena.
};

/// What a step sees while it runs: its part of the work, and the memory.
struct Task {
  int64_t index;
  Range items;
  float* scratch;  ///< The thread's own.
  std::span<float* const> buffers;
  const Run& run;
  Collective& ranks;

  /// The address of a slot, or null for none.
  float* operator[](Slot slot) const { return slot ? buffers[slot.buffer] + slot.offset : nullptr; }
};

/// One parallel loop. A step of one task runs on the caller's thread, and only such a step may throw.
struct Step {
  Division division;
  std::function<void(const Task&)> body;
  int64_t scratch_floats = 0;
  /// The cost of some items, where they are not all alike. No run reads it: it shows how evenly a step would fall to
  /// more threads than the host has.
  std::function<int64_t(Range)> uneven_cost;

  int64_t cost(Range items) const { return uneven_cost ? uneven_cost(items) : items.size() * division.item_cost(); }
};

/// The steps of one node.
struct Stage {
  OpProfile description;
  std::vector<Step> steps;
};

/// A graph, lowered to loops over buffers.
struct Program {
  std::vector<Buffer> buffers;
  std::vector<Stage> stages;
  int64_t arena_floats = 0;
  int64_t scratch_floats = 0;  ///< For each thread.
  int conversions = 0;         ///< From one layout to another.
};

}  // namespace convoy::cpu
