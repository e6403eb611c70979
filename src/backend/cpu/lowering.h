#pragma once

#include <optional>
#include <string>
#include <vector>

#include "backend/cpu/layout.h"
#include "backend/cpu/options.h"
#include "backend/cpu/program.h"
#include "graph/graph.h"
#include "graph/rewrite.h"

namespace convoy::cpu {

class Rules;

/// A channels-last tensor whose rows are `pitch` floats apart: it may be some of the channels of a wider one.
struct Rows {
  Slot slot;
  int64_t pitch = 0;
};

/// Turns a graph into a program. The rule for each op (ops/rules.h) asks here for its operands, in the layout that it
/// wants, and adds steps. A conversion is added only when a value does not yet exist in the layout asked for.
///
/// Inputs and outputs are those of the node at hand, by index. An absent input gives no slot.
class Lowering {
 public:
  static Program lower(const Graph& graph, const CpuOptions& options);

  const CpuOptions& options() const { return options_; }
  const Node& node() const { return *node_; }
  bool has_input(int index) const { return bool{node_->input(index)}; }
  bool needs_output(int index) const;
  Shape input_shape(int index) const { return graph_.shape(node_->input(index)); }
  Shape output_shape(int index = 0) const { return graph_.shape(node_->outputs[index]); }
  /// The layout for an op that can take any: channels-last if some input has it.
  Layout preferred_layout() const;

  Slot input(int index, Layout layout = Layout::plain);
  Slot output(int index = 0, Layout layout = Layout::plain);
  Slot output_if_needed(int index, Layout layout = Layout::plain);
  /// An output that takes the memory of an input of its shape, if nothing else will read that. For kernels that read
  /// each element of that input before they write the same element of the output.
  Slot output_over(int index, int input_index, Layout layout);
  /// An output in a form that only its readers know, who ask for it as plain.
  Slot opaque_output(int index, int64_t floats);
  /// Declares that an output is some input's memory, from `slot` on, so that no step is needed.
  void alias_output(int index, Slot slot, Layout layout, int64_t pitch = 0);
  /// Memory for this node alone.
  Slot temporary(int64_t floats);

  /// For kernels that can take a pitch. Splits along the channels then need no copies; nor do concatenations, since
  /// an output that is bound for one is placed inside its result. `over` is as in output_over().
  Rows input_rows(int index);
  Rows output_rows(int index, std::optional<int> over = {});

  /// Divides `items` among the threads, given the floats that each one moves.
  Division divide(int64_t items, int64_t floats_per_item) const;
  /// The same for arithmetic, given the multiplications of an item.
  Division divide_products(int64_t items, int64_t item_cost, Division::Limits limits = {}) const;
  void add(Step step);
  void add_serial(std::function<void(const Task&)> body) { add({Division(), std::move(body)}); }
  /// Copies `rows` rows of `width` floats, unless they are where they should be.
  void copy(Rows from, Rows to, int64_t rows, int64_t width);
  /// Names the node's kernel in profiles.
  void describe(std::string kernel) { program_.stages.back().description.kernel = std::move(kernel); }

 private:
  struct Placement {
    Slot slot;
    Layout layout = Layout::plain;
    int64_t pitch = 0;  ///< Zero if dense.
  };

  Lowering(const Graph& graph, const CpuOptions& options);

  void lower_node(const Node& node, const Rules& rules);
  void copy_outputs();
  int64_t stage() const { return std::ssize(program_.stages) - 1; }
  Slot add_buffer(const Buffer& buffer);
  Slot touch(Slot slot);
  Slot place(ValueId value, const Placement& placement);
  Slot fetch(ValueId value, Layout layout);
  Slot allocate(ValueId value, Layout layout);
  std::optional<Rows> place_in_concatenation(ValueId value);
  void transpose(Slot from, Slot to, int64_t matrices, int64_t rows, int64_t columns);

  const Graph& graph_;
  CpuOptions options_;
  Readers readers_;
  Program program_;
  const Node* node_ = nullptr;
  std::vector<std::vector<Placement>> placements_;  ///< Of each value; the first is where it was computed.
  std::vector<Slot> variable_slots_;
  std::vector<int64_t> last_reader_;  ///< Of any value in each buffer, as the index of a node.
};

}  // namespace convoy::cpu
