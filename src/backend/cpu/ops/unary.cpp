#include "backend/cpu/kernels/unary.h"
#include "backend/cpu/fused_ops.h"
#include "backend/cpu/kernels/channels.h"
#include "backend/cpu/kernels/finish.h"
#include "backend/cpu/ops/reductions.h"
#include "backend/cpu/ops/rules.h"

namespace convoy::cpu {
namespace {

/// An exponential takes about as long as moving this many floats through the caches.
constexpr int64_t kCost = 3;

void unary(Lowering& lowering, const Unary& op) {
  const Layout layout = lowering.preferred_layout();
  const Slot x = lowering.input(0, layout);
  const Slot y = lowering.output_over(0, 0, layout);
  lowering.add({lowering.divide(lowering.output_shape().elements(), kCost), [=](const Task& task) {
                  kernels::unary(op, task[x] + task.items.begin, task[y] + task.items.begin, task.items.size());
                }});
}

void unary_gradient(Lowering& lowering, const UnaryGradient& op) {
  const Layout layout = lowering.preferred_layout();
  const Slot dy = lowering.input(0, layout);
  const Slot x = lowering.input(1, layout);
  const Slot dx = lowering.output_over(0, 0, layout);
  lowering.add({lowering.divide(lowering.output_shape().elements(), kCost), [=](const Task& task) {
                  const int64_t at = task.items.begin;
                  kernels::unary_gradient(op.forward, task[dy] + at, task[x] + at, task[dx] + at, task.items.size());
                }});
}

/// A normalization that is computed a block of pixels at a time, into scratch that stays in the first cache.
struct Blocks {
  Slot x;
  Slot scale;
  Slot shift;
  int64_t channels;

  /// From three inputs in a row.
  static Blocks of(Lowering& lowering, int first) {
    return {lowering.input(first, Layout::channels_last), lowering.input(first + 1), lowering.input(first + 2),
            channels_of(lowering.output_shape())};
  }
  Division divide(const Lowering& lowering) const {
    return lowering.divide(pixels_of(lowering.output_shape()), kCost * channels);
  }
  int64_t pixels() const { return std::max<int64_t>(4, 1024 / channels); }
  int64_t scratch_floats() const { return pixels() * channels; }

  /// Calls visit(the block's first element, its pixels) once each of the task's blocks is in its scratch.
  void for_each(const Task& task, auto&& visit) const {
    const kernels::Finish finish{.output = task.scratch,
                                 .output_pitch = channels,
                                 .channels = channels,
                                 .scale = task[scale],
                                 .shift = task[shift]};
    for_each_block(task.items, pixels(), [&](Range block) {
      const int64_t at = block.begin * channels;
      kernels::finish(finish,
                      {.values = task[x] + at, .pitch = channels, .channels = {0, channels}, .length = block.size()});
      visit(at, block.size());
    });
  }
};

void normalized_unary(Lowering& lowering, const NormalizedUnary& op) {
  const Blocks blocks = Blocks::of(lowering, 0);
  const Slot y = lowering.output_over(0, 0, Layout::channels_last);
  lowering.add({blocks.divide(lowering),
                [=](const Task& task) {
                  blocks.for_each(task, [&](int64_t at, int64_t pixels) {
                    kernels::unary(op.unary, task.scratch, task[y] + at, pixels * blocks.channels);
                  });
                },
                blocks.scratch_floats()});
}

void normalized_unary_gradient(Lowering& lowering, const NormalizedUnaryGradient& op) {
  const Blocks blocks = Blocks::of(lowering, 1);
  const int64_t channels = blocks.channels;
  const Slot dy = lowering.input(0, Layout::channels_last);
  const Slot mean = lowering.input(4);
  const Slot g = lowering.output_over(0, 0, Layout::channels_last);
  const Slot sums = lowering.output_if_needed(1);
  const Division division = blocks.divide(lowering);
  const TaskRows partials = sums ? TaskRows::allocate(lowering, division, 2, channels) : TaskRows{};
  lowering.add({division,
                [=](const Task& task) {
                  float* own = partials.begin(task);
                  blocks.for_each(task, [&](int64_t at, int64_t pixels) {
                    kernels::unary_gradient(op.unary, task[dy] + at, task.scratch, task[g] + at, pixels * channels);
                    if (!sums) return;
                    kernels::add_column_sums({task[g] + at, channels, task[blocks.x] + at, channels, task[mean], own,
                                              own + channels, pixels, channels});
                  });
                },
                blocks.scratch_floats()});
  if (sums) partials.merge_sums(lowering, sums, sums + channels);
}

}  // namespace

void add_unary_rules(Rules& rules) {
  rules.add(unary);
  rules.add(unary_gradient);
  rules.add(normalized_unary);
  rules.add(normalized_unary_gradient);
}

}  // namespace convoy::cpu
