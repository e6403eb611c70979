#include <algorithm>
#include <numeric>
#include <ranges>

#include "backend/cpu/kernels/mix.h"
#include "backend/cpu/ops/rules.h"
#include "backend/cpu/walk.h"
#include "graph/ops/interpolate.h"
#include "graph/ops/rearrange.h"

namespace convoy::cpu {
namespace {

using kernels::Term;

/// Whether x in one layout has the same bytes as its transposition in another.
bool is_mere_renaming(const Transpose& op, const Shape& x, Layout from, Layout to) {
  std::vector<int> source = memory_order(x.rank(), from);
  std::vector<int> target = memory_order(x.rank(), to);
  for (int& axis : target) axis = static_cast<int>(op.order[axis]);
  for (std::vector<int>* order : {&source, &target}) std::erase_if(*order, [&](int axis) { return x[axis] == 1; });
  return source == target;
}

void transpose(Lowering& lowering, const Transpose& op) {
  const Shape shape = lowering.input_shape(0);
  const Layout layout = lowering.preferred_layout();
  for (const Layout from : {layout, layout == Layout::plain ? Layout::channels_last : Layout::plain}) {
    for (const Layout to : {Layout::plain, Layout::channels_last}) {
      if (is_mere_renaming(op, shape, from, to)) return lowering.alias_output(0, lowering.input(0, from), to);
    }
  }
  std::vector<Walk::Axis> axes(shape.rank());
  std::ranges::transform(op.order, axes.begin(), [&](int64_t axis) {
    return Walk::Axis{shape.dims()[axis], {shape.elements(static_cast<int>(axis) + 1)}};
  });
  const Slot x = lowering.input(0);
  const Slot y = lowering.output();
  lowering.add({lowering.divide(shape.elements(), 4), [=, walk = Walk(axes)](const Task& task) {
                  float* to = task[y] + task.items.begin;
                  const int64_t step = walk.columns().strides[0];
                  walk.for_each_tile(task.items, [&](const Walk::Offsets& offsets, int64_t rows, int64_t columns) {
                    for (int64_t row = 0; row < rows; ++row) {
                      const float* from = task[x] + offsets[0] + row * walk.rows().strides[0];
                      for (int64_t i = 0; i < columns; ++i) *to++ = from[i * step];
                    }
                  });
                }});
}

/// An AxisMap by rows: output j has the taps from starts[j] up to starts[j + 1], with offsets in floats.
struct Table {
  std::vector<Term> taps;
  std::vector<int64_t> starts;
  int64_t most_taps = 0;

  Table(const AxisMap& map, int64_t stride) : starts(map.outputs + 1) {
    taps.resize(map.taps ? map.taps->size() : map.outputs);
    for (int64_t i = 0; i < std::ssize(taps); ++i) {
      const AxisMap::Tap tap = map.taps ? (*map.taps)[i] : AxisMap::Tap{i, i};
      taps[i] = {tap.from * stride, tap.weight};
      most_taps = std::max(most_taps, ++starts[tap.to + 1]);
    }
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
  }
  int64_t outputs() const { return std::ssize(starts) - 1; }
};

/// The terms of one position of some axes, innermost first: all products of their taps. They are written at `terms`.
std::span<const Term> terms_of(std::span<const Table> tables, int64_t position, Term* terms) {
  terms[0] = {};
  int64_t count = 1;
  for (const Table& table : tables) {
    const int64_t first = table.starts[position % table.outputs()];
    const int64_t taps = table.starts[position % table.outputs() + 1] - first;
    for (int64_t k = taps - 1; k >= 0; --k) {  // The first tap last, since it overwrites the terms so far.
      const Term tap = table.taps[first + k];
      for (int64_t i = 0; i < count; ++i)
        terms[k * count + i] = {terms[i].offset + tap.offset, terms[i].weight * tap.weight};
    }
    count *= taps;
    position /= table.outputs();
  }
  return {terms, terms + count};
}

/// The innermost axes that stay as they are make the runs that the kernel vectorizes.
void axis_maps(Lowering& lowering, const AxisMaps& op) {
  const auto rank = static_cast<int>(op.axes.size());
  const bool only_channels_stay = rank > 2 && !op.axes[1].taps && op.axes.back().taps;
  const Layout layout = only_channels_stay ? Layout::channels_last : lowering.preferred_layout();
  const Slot x = lowering.input(0, layout);

  std::vector<Table> tables;
  int64_t width = 1;
  int64_t stride = 1;
  int64_t most_terms = 1;
  const std::vector<int> order = memory_order(rank, layout);
  for (const int axis : std::views::reverse(order)) {
    const AxisMap& map = op.axes[axis];
    if (tables.empty() && !map.taps) {
      width *= map.outputs;
    } else {
      most_terms *= std::max<int64_t>(tables.emplace_back(map, stride).most_taps, 1);
    }
    stride *= map.inputs;
  }
  if (tables.empty()) return lowering.alias_output(0, x, layout);

  const Slot y = lowering.output(0, layout);
  const int64_t outer_terms = most_terms / std::max<int64_t>(tables[0].most_taps, 1);
  lowering.add({lowering.divide(lowering.output_shape().elements() / width, round_up(width, 8) * most_terms),
                [=, fill = op.fill](const Task& task) {
                  const Table& inner = tables[0];
                  for_each_row(task.items, inner.outputs(), [&](int64_t row, Range runs) {
                    kernels::mix(
                        {.x = task[x],
                         .y = task[y] + (row * inner.outputs() + runs.begin) * width,
                         .outer = terms_of(std::span(tables).subspan(1), row, reinterpret_cast<Term*>(task.scratch)),
                         .taps = inner.taps.data(),
                         .starts = inner.starts.data() + runs.begin,
                         .runs = runs.size(),
                         .width = width,
                         .fill = fill});
                  });
                },
                outer_terms * static_cast<int64_t>(sizeof(Term) / sizeof(float))});
}

template <typename T>
void by_its_maps(Lowering& lowering, const T& op) {
  axis_maps(lowering, op.maps(lowering.input_shape(0), lowering.output_shape()));
}

}  // namespace

void add_rearrange_rules(Rules& rules) {
  rules.add(transpose);
  rules.add(axis_maps);
  rules.add(by_its_maps<Slice>);
  rules.add(by_its_maps<Crop>);
  rules.add(by_its_maps<Pad>);
  rules.add(by_its_maps<Tile>);
  rules.add(by_its_maps<Interpolate>);
}

}  // namespace convoy::cpu
