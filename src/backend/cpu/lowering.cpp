#include "backend/cpu/lowering.h"

#include <algorithm>

#include "backend/cpu/kernels/transpose.h"
#include "backend/cpu/memory_planner.h"
#include "backend/cpu/ops/rules.h"
#include "backend/cpu/pages.h"
#include "graph/ops/concat.h"

namespace convoy::cpu {
namespace {

OpProfile describe_node(const Graph& graph, const Readers& readers, const Node& node) {
  double floats = 0;
  for (const ValueIds* values : {&node.inputs, &node.outputs}) {
    for (const ValueId value : *values) {
      if (value && readers.is_needed(value)) floats += static_cast<double>(graph.shape(value).elements());
    }
  }
  return {.layer = node.origin.layer,
          .op = std::string(node.op.name()),
          .flops = node.op.flops(graph.shapes(node.inputs)),
          .bytes = floats * sizeof(float)};
}

}  // namespace

Program Lowering::lower(const Graph& graph, const CpuOptions& options) {
  Lowering lowering(graph, options);
  const Rules rules;
  for (const Node& node : graph.nodes()) lowering.lower_node(node, rules);
  lowering.copy_outputs();
  lowering.program_.arena_floats = plan_memory(lowering.program_.buffers);
  return std::move(lowering.program_);
}

Lowering::Lowering(const Graph& graph, const CpuOptions& options)
    : graph_(graph), options_(options), readers_(graph), placements_(graph.values().size()) {
  int inputs = 0;
  for (ValueId value{0}; value.index < std::ssize(graph.values()); ++value.index) {
    if (graph.producer(value) != nullptr) continue;
    const int variable = graph[value].variable;
    const Slot slot =
        add_buffer(variable >= 0 ? Buffer{Buffer::Kind::variable, variable} : Buffer{Buffer::Kind::input, inputs++});
    if (variable >= 0) variable_slots_.push_back(slot);
    place(value, {slot});
  }
}

void Lowering::lower_node(const Node& node, const Rules& rules) {
  node_ = &node;
  program_.stages.push_back({describe_node(graph_, readers_, node)});
  rules.apply(*this, node.op);
  for (const ValueId value : node.outputs) {
    const int variable = graph_[value].variable;
    if (variable < 0) continue;
    copy({fetch(value, Layout::plain)}, {touch(variable_slots_[variable])}, 1, graph_.shape(value).elements());
  }
}

void Lowering::copy_outputs() {
  program_.stages.push_back({{.op = "Outputs"}});
  for (int index = 0; const Output& output : graph_.outputs()) {
    const int64_t floats = graph_.shape(output.value).elements();
    copy({fetch(output.value, Layout::plain)}, {add_buffer({Buffer::Kind::output, index++, floats})}, 1, floats);
  }
}

bool Lowering::needs_output(int index) const {
  return index < std::ssize(node_->outputs) && readers_.is_needed(node_->outputs[index]);
}

Layout Lowering::preferred_layout() const {
  const bool found = std::ranges::any_of(node_->inputs, [&](ValueId value) {
    return value && placements_[value.index].front().layout == Layout::channels_last;
  });
  return found ? Layout::channels_last : Layout::plain;
}

Slot Lowering::input(int index, Layout layout) {
  return has_input(index) ? fetch(node_->input(index), layout) : Slot{};
}

Slot Lowering::output(int index, Layout layout) { return allocate(node_->outputs.at(index), layout); }

Slot Lowering::output_if_needed(int index, Layout layout) {
  return needs_output(index) ? output(index, layout) : Slot{};
}

Slot Lowering::output_over(int index, int input_index, Layout layout) {
  const ValueId value = node_->outputs.at(index);
  const Slot slot = input(input_index, layout);
  if (!slot || graph_.variable(value) != nullptr) return output(index, layout);
  const auto shares_buffer = [&](ValueId other) {
    return other && std::ranges::any_of(placements_[other.index],
                                        [&](const Placement& placed) { return placed.slot.buffer == slot.buffer; });
  };
  const bool is_free = program_.buffers[slot.buffer].kind == Buffer::Kind::arena &&
                       last_reader_[slot.buffer] == stage() && std::ranges::count_if(node_->inputs, shares_buffer) == 1;
  return is_free ? place(value, {slot, layout}) : output(index, layout);
}

Slot Lowering::opaque_output(int index, int64_t floats) { return place(node_->outputs.at(index), {temporary(floats)}); }

void Lowering::alias_output(int index, Slot slot, Layout layout, int64_t pitch) {
  place(node_->outputs.at(index), {slot, layout, pitch == channels_of(output_shape(index)) ? 0 : pitch});
}

Slot Lowering::temporary(int64_t floats) { return add_buffer({.floats = floats, .stages = {stage(), stage() + 1}}); }

Rows Lowering::input_rows(int index) {
  if (!has_input(index)) return {};
  const Placement& first = placements_[node_->input(index).index].front();
  if (first.pitch != 0) return {touch(first.slot), first.pitch};
  return {input(index, Layout::channels_last), channels_of(input_shape(index))};
}

Rows Lowering::output_rows(int index, std::optional<int> over) {
  if (const std::optional<Rows> rows = place_in_concatenation(node_->outputs.at(index))) return *rows;
  const Slot slot = over ? output_over(index, *over, Layout::channels_last) : output(index, Layout::channels_last);
  return {slot, channels_of(output_shape(index))};
}

std::optional<Rows> Lowering::place_in_concatenation(ValueId value) {
  const Node* reader = readers_.only(value);
  const auto* concat = reader != nullptr ? reader->op.as<Concat>() : nullptr;
  if (concat == nullptr || graph_.shape(value).resolve_axis(concat->axis) != 1) return std::nullopt;
  Rows rows{allocate(reader->outputs[0], Layout::channels_last), graph_.shape(reader->outputs[0])[1]};
  for (auto part = reader->inputs.begin(); *part != value; ++part) rows.slot.offset += graph_.shape(*part)[1];
  place(value, {rows.slot, Layout::channels_last, rows.pitch});
  return rows;
}

Division Lowering::divide(int64_t items, int64_t floats_per_item) const {
  return divide_products(items, floats_per_item * kCachedFloatCost);
}

Division Lowering::divide_products(int64_t items, int64_t item_cost, Division::Limits limits) const {
  return {items, item_cost, options_.threads, limits};
}

void Lowering::add(Step step) {
  program_.scratch_floats = std::max(program_.scratch_floats, round_up(step.scratch_floats, kLineFloats) + kLineFloats);
  program_.stages.back().steps.push_back(std::move(step));
}

void Lowering::copy(Rows from, Rows to, int64_t rows, int64_t width) {
  if (from.slot == to.slot) return;
  add({divide(rows * width, 1), [=](const Task& task) {
         for_each_row(task.items, width, [&](int64_t row, Range columns) {
           std::copy_n(task[from.slot] + row * from.pitch + columns.begin, columns.size(),
                       task[to.slot] + row * to.pitch + columns.begin);
         });
       }});
}

Slot Lowering::add_buffer(const Buffer& buffer) {
  program_.buffers.push_back(buffer);
  last_reader_.push_back(-1);
  return {static_cast<int>(program_.buffers.size()) - 1};
}

Slot Lowering::touch(Slot slot) {
  Range& stages = program_.buffers[slot.buffer].stages;
  stages = {stages.end == 0 ? stage() : stages.begin, stage() + 1};
  return slot;
}

Slot Lowering::place(ValueId value, const Placement& placement) {
  placements_[value.index].push_back(placement);
  int64_t& last = last_reader_[placement.slot.buffer];
  if (!readers_.of(value).empty()) last = std::max(last, readers_.of(value).back() - graph_.nodes().data());
  if (readers_.escapes(value)) last = std::ssize(graph_.nodes());
  return touch(placement.slot);
}

Slot Lowering::allocate(ValueId value, Layout layout) {
  if (!placements_[value.index].empty()) {  // A concatenation, into which some of its parts were written.
    return touch(placements_[value.index].front().slot);
  }
  const Shape shape = graph_.shape(value);
  const int variable = graph_[value].variable;
  const bool is_plain = layout == Layout::plain || layouts_coincide(shape);
  return place(value, {variable >= 0 && is_plain ? variable_slots_[variable] : temporary(shape.elements()), layout});
}

Slot Lowering::fetch(ValueId value, Layout layout) {
  const Shape shape = graph_.shape(value);
  for (const Placement& placed : placements_[value.index]) {
    if (placed.pitch == 0 && (placed.layout == layout || layouts_coincide(shape))) return touch(placed.slot);
  }
  const Placement first = placements_[value.index].front();
  const int64_t channels = shape[1];
  const Slot slot = temporary(shape.elements());
  if (first.pitch != 0 && (layout == Layout::channels_last || layouts_coincide(shape))) {
    copy({touch(first.slot), first.pitch}, {slot, channels}, pixels_of(shape), channels);
  } else if (layout == Layout::channels_last) {
    transpose(fetch(value, Layout::plain), slot, shape[0], channels, shape.elements(2));
  } else {
    transpose(fetch(value, Layout::channels_last), slot, shape[0], shape.elements(2), channels);
  }
  return place(value, {slot, layout});
}

void Lowering::transpose(Slot from, Slot to, int64_t matrices, int64_t rows, int64_t columns) {
  // An item is a block of about a page, as near to square as the matrix allows.
  const int64_t block_rows = std::min(rows, std::max<int64_t>(32, 1024 / columns));
  const int64_t block_columns = std::min(columns, std::max<int64_t>(32, 1024 / rows));
  const int64_t across = ceil_div(columns, block_columns);
  const int64_t blocks = ceil_div(rows, block_rows) * across;
  add({divide(matrices * blocks, block_rows * block_columns), [=](const Task& task) {
         for (int64_t item = task.items.begin; item < task.items.end; ++item) {
           const int64_t base = item / blocks * rows * columns;
           const int64_t row = item % blocks / across * block_rows;
           const int64_t column = item % across * block_columns;
           kernels::transpose(task[from] + base + row * columns + column, columns,
                              task[to] + base + column * rows + row, rows, std::min(block_rows, rows - row),
                              std::min(block_columns, columns - column));
         }
       }});
  ++program_.conversions;
}

}  // namespace convoy::cpu
