#include <algorithm>
#include <cmath>

#include "backend/cpu/kernels/broadcast.h"
#include "backend/cpu/ops/rules.h"
#include "backend/cpu/walk.h"
#include "graph/ops/rearrange.h"
#include "graph/ops/reduce.h"

namespace convoy::cpu {
namespace {

/// The operands of a walk: a, b and y.
struct Operands {
  Walk walk;
  std::array<Slot, Walk::kOperands> slots;

  /// Calls kernel(tile) for these elements, with y that many floats further on.
  void run(const Task& task, Range elements, int64_t y_offset, auto&& kernel) const {
    walk.for_each_tile(elements, [&](const Walk::Offsets& offsets, int64_t rows, int64_t columns) {
      const auto operand = [&](int k, int64_t more = 0) {
        return kernels::Operand{task[slots[k] + (offsets[k] + more)], walk.rows().strides[k],
                                walk.columns().strides[k]};
      };
      kernel(kernels::Tile{operand(0), operand(1), operand(2, y_offset), rows, columns});
    });
  }
};

using OperandShapes = std::array<Shape, Walk::kOperands>;

/// `wish`, unless an operand with fewer axes than the whole would have to be rearranged for it.
Layout common_layout(Layout wish, const Shape& whole, const OperandShapes& operands) {
  const auto fits = [&](const Shape& shape) {
    return shape.rank() == whole.rank() || layouts_coincide(with_rank(shape, whole.rank()));
  };
  return std::ranges::all_of(operands, fits) ? wish : Layout::plain;
}

/// What to ask for an operand in, so that with leading axes of extent 1 it has the whole's layout.
Layout layout_of(const Shape& operand, const Shape& whole, Layout layout) {
  return operand.rank() == whole.rank() ? layout : Layout::plain;
}

/// Adds the step of an op that computes each element of y from two inputs that broadcast to it.
void add_combination(Lowering& lowering, Layout wish, std::array<int, 2> inputs, auto kernel) {
  const Shape y = lowering.output_shape();
  const OperandShapes shapes{lowering.input_shape(inputs[0]), lowering.input_shape(inputs[1]), y};
  const Layout layout = common_layout(wish, y, shapes);
  const Slot a = lowering.input(inputs[0], layout_of(shapes[0], y, layout));
  const Slot b = lowering.input(inputs[1], layout_of(shapes[1], y, layout));
  const int over = shapes[0] == y ? 0 : 1;
  const Slot result = shapes[over] == y ? lowering.output_over(0, inputs[over], layout) : lowering.output(0, layout);
  const Operands operands{Walk(Walk::broadcasting(y, layout, shapes)), {a, b, result}};
  lowering.add(
      {lowering.divide(y.elements(), 1), [=](const Task& task) { operands.run(task, task.items, 0, kernel); }});
}

void binary(Lowering& lowering, const Binary& op) {
  add_combination(lowering, lowering.preferred_layout(), {0, 1},
                  [op](const kernels::Tile& tile) { kernels::binary(op, tile); });
}

void binary_derivative(Lowering& lowering, const BinaryDerivative& op) {
  add_combination(lowering, lowering.preferred_layout(), {0, 1},
                  [op](const kernels::Tile& tile) { kernels::binary_derivative(op, tile); });
}

/// max(x, x) is a copy. What has one value for each channel is bound for a feature map, whatever its layout is called.
void expand(Lowering& lowering, const Expand& /*op*/) {
  const bool by_channel = with_rank(lowering.input_shape(0), lowering.output_shape().rank()).elements(2) == 1;
  add_combination(lowering, by_channel ? Layout::channels_last : lowering.preferred_layout(), {0, 0},
                  [](const kernels::Tile& tile) { kernels::binary({Binary::Kind::maximum}, tile); });
}

/// How the terms of a reduction are combined.
struct Fold {
  Reduce::Kind kind;

  bool is_sum() const { return kind == Reduce::Kind::sum || kind == Reduce::Kind::mean; }
  float start() const { return is_sum() ? 0 : kind == Reduce::Kind::max ? -INFINITY : INFINITY; }
  double operator()(double so_far, double term) const {
    if (is_sum()) return so_far + term;
    return std::isnan(term) || (kind == Reduce::Kind::max ? term > so_far : term < so_far) ? term : so_far;
  }
  void operator()(const kernels::Tile& t) const {
    if (is_sum()) return kernels::add_products(t);
    for (int64_t row = 0; row < t.rows; ++row) {
      for (int64_t i = 0; i < t.columns; ++i) {
        float& extreme = t.y.first[row * t.y.pitch + i * t.y.step];
        extreme = static_cast<float>((*this)(extreme, t.a.first[row * t.a.pitch + i]));
      }
    }
  }
};

/// A walk whose elements fall into groups with outputs of their own. Each group is cut into chunks, whose results are
/// kept apart at first: that shares out the work, and keeps sums in float short.
struct Grouping {
  std::vector<Walk::Axis> axes;
  int64_t groups = 1;
  int64_t group_size = 1;
  int64_t chunks = 1;

  explicit Grouping(const Walk& walk) : axes(walk.axes()) {
    constexpr int64_t kChunkElements = 16384;
    constexpr int64_t kChunkRows = 64;
    const auto is_kept = [](const Walk::Axis& axis) { return axis.strides.back() != 0; };
    const auto first_reduced = std::stable_partition(axes.begin(), axes.end() - 1, is_kept);
    for (auto axis = axes.begin(); axis != axes.end(); ++axis)
      (axis < first_reduced ? groups : group_size) *= axis->extent;
    const int64_t outputs = is_kept(axes.back()) ? axes.back().extent : 1;
    chunks = ceil_div(group_size, std::max(kChunkElements, kChunkRows * outputs));
  }
  int64_t start(int64_t item) const {
    return item / chunks * group_size + share_of(group_size, item % chunks, chunks).begin;
  }
};

/// Adds the steps that reduce input 0, times input 1 if there is one, to the shape `kept`.
void add_reduction(Lowering& lowering, Fold fold, const Shape& kept) {
  const Shape whole = lowering.input_shape(0);
  const OperandShapes shapes{whole, lowering.has_input(1) ? lowering.input_shape(1) : Shape{}, kept};
  const bool keeps_axes = lowering.output_shape() == kept;
  const bool any_layout = keeps_axes || layouts_coincide(kept);
  const Layout layout = common_layout(any_layout ? lowering.preferred_layout() : Layout::plain, whole, shapes);
  const Slot y = lowering.output(0, keeps_axes ? layout_of(kept, whole, layout) : Layout::plain);

  const Grouping grouping(Walk(Walk::broadcasting(whole, layout, shapes)));
  const int64_t chunks = grouping.chunks;
  const int64_t size = kept.elements();
  const Slot partials = chunks > 1 ? lowering.temporary(chunks * size) : y;
  const Operands operands{
      Walk(grouping.axes),
      {lowering.input(0, layout), lowering.input(1, layout_of(shapes[1], whole, layout)), partials}};
  lowering.add({lowering.divide(chunks * size, 1), [=](const Task& task) {
                  std::fill_n(task[partials] + task.items.begin, task.items.size(), fold.start());
                }});
  lowering.add({lowering.divide(grouping.groups * chunks, grouping.group_size / chunks), [=](const Task& task) {
                  const int64_t step = chunks == 1 ? task.items.size() : 1;
                  for (int64_t item = task.items.begin; item < task.items.end; item += step) {
                    operands.run(task, {grouping.start(item), grouping.start(item + step)}, item % chunks * size, fold);
                  }
                }});

  const auto terms = static_cast<double>(whole.elements()) / static_cast<double>(size);
  const double divisor = fold.kind == Reduce::Kind::mean ? terms : 1;
  if (chunks == 1 && divisor == 1) return;
  lowering.add({lowering.divide(size, 2 * chunks), [=](const Task& task) {
                  const float* parts = task[partials];
                  for (int64_t i = task.items.begin; i < task.items.end; ++i) {
                    double result = parts[i];
                    for (int64_t chunk = 1; chunk < chunks; ++chunk) result = fold(result, parts[chunk * size + i]);
                    task[y][i] = static_cast<float>(result / divisor);
                  }
                }});
}

void reduce(Lowering& lowering, const Reduce& op) {
  add_reduction(lowering, {op.kind}, op.kept_shape(lowering.input_shape(0)));
}

void sum_to(Lowering& lowering, const SumTo& op) { add_reduction(lowering, {Reduce::Kind::sum}, op.shape); }

}  // namespace

void add_broadcast_rules(Rules& rules) {
  rules.add(binary);
  rules.add(binary_derivative);
  rules.add(expand);
  rules.add(reduce);
  rules.add(sum_to);
}

}  // namespace convoy::cpu
