#include <algorithm>

#include "backend/cpu/kernels/elementwise.h"
#include "backend/cpu/kernels/lrn.h"
#include "backend/cpu/kernels/pooling.h"
#include "backend/cpu/ops/rules.h"
#include "backend/cpu/pages.h"

namespace convoy::cpu {
namespace {

/// Across channels, a block of pixels goes through all the stages in two scratch arrays. body(task, at, count,
/// values, means, average) fills `values`, and calls average() to get their local means.
void add_across_channels(Lowering& lowering, const Lrn& op, auto body) {
  const Shape shape = lowering.input_shape(0);
  const int64_t channels = shape[1];
  const int64_t block = ceil_div(1024, channels);
  const int64_t margin = round_up(op.size / 2, kLineFloats) + kLineFloats;
  const int64_t array = round_up(block * channels, kLineFloats);
  lowering.add({lowering.divide(pixels_of(shape), 4 * channels),
                [=](const Task& task) {
                  float* values = task.scratch + margin;
                  float* means = values + array + margin;
                  for (int64_t first = task.items.begin; first < task.items.end; first += block) {
                    const int64_t rows = std::min(block, task.items.end - first);
                    body(task, first * channels, rows * channels, values, means,
                         [&] { kernels::mean_across_channels(values, means, rows, channels, op.size); });
                  }
                },
                2 * (margin + array)});
}

/// Within a channel, each stage is a step of its own, and the local mean is an average pooling.
class WithinChannel {
 public:
  WithinChannel(Lowering& lowering, const Lrn& op)
      : values(lowering.temporary(lowering.input_shape(0).elements())),
        means(lowering.temporary(lowering.input_shape(0).elements())),
        lowering_(lowering),
        shape_(lowering.input_shape(0)),
        pool_{Sliding::of(cubic_window(shape_.rank() - 2, op.size, 1, op.size / 2), shape_, shape_), shape_[1], true} {}

  /// body(task, at, count)
  void add_pointwise(auto body) {
    lowering_.add({lowering_.divide(shape_.elements(), 2),
                   [=](const Task& task) { body(task, task.items.begin, task.items.size()); }});
  }
  void add_average() {
    lowering_.add({lowering_.divide(pixels_of(shape_), shape_[1] * pool_.sliding.taps()),
                   [pool = pool_, from = values, to = means](const Task& task) {
                     kernels::average_pool(pool, task[from], task[to], task.items, task.scratch);
                   },
                   pool_.scratch_floats()});
  }
  void add_mean_of_squares(Slot x) {
    add_pointwise([x, to = values](const Task& task, int64_t at, int64_t count) {
      kernels::product(task[x] + at, task[x] + at, task[to] + at, count);
    });
    add_average();
  }

  const Slot values;
  const Slot means;

 private:
  Lowering& lowering_;
  Shape shape_;
  kernels::Pool pool_;
};

void lrn(Lowering& lowering, const Lrn& op) {
  const Slot x = lowering.input(0, Layout::channels_last);
  const Slot y = lowering.output_over(0, 0, Layout::channels_last);
  if (op.within_channel) {
    WithinChannel stages(lowering, op);
    stages.add_mean_of_squares(x);
    return stages.add_pointwise([=, means = stages.means](const Task& task, int64_t at, int64_t count) {
      kernels::lrn_normalize(op, task[x] + at, task[means] + at, task[y] + at, count);
    });
  }
  add_across_channels(lowering, op,
                      [=](const Task& task, int64_t at, int64_t count, float* values, float* means, auto average) {
                        kernels::product(task[x] + at, task[x] + at, values, count);
                        average();
                        kernels::lrn_normalize(op, task[x] + at, means, task[y] + at, count);
                      });
}

void lrn_gradient(Lowering& lowering, const LrnGradient& gradient) {
  const Lrn op = gradient.forward;
  const Slot dy = lowering.input(0, Layout::channels_last);
  const Slot x = lowering.input(1, Layout::channels_last);
  const Slot dx = lowering.output_over(0, 0, Layout::channels_last);
  if (op.within_channel) {
    WithinChannel stages(lowering, op);
    stages.add_mean_of_squares(x);
    stages.add_pointwise([=, t = stages.values, means = stages.means](const Task& task, int64_t at, int64_t count) {
      kernels::lrn_gradient_terms(op, task[dy] + at, task[x] + at, task[means] + at, task[dx] + at, task[t] + at,
                                  count);
    });
    stages.add_average();
    return stages.add_pointwise([=, means = stages.means](const Task& task, int64_t at, int64_t count) {
      kernels::lrn_gradient_finish(op, task[x] + at, task[means] + at, task[dx] + at, count);
    });
  }
  add_across_channels(
      lowering, op, [=](const Task& task, int64_t at, int64_t count, float* values, float* means, auto average) {
        kernels::product(task[x] + at, task[x] + at, values, count);
        average();
        kernels::lrn_gradient_terms(op, task[dy] + at, task[x] + at, means, task[dx] + at, values, count);
        average();
        kernels::lrn_gradient_finish(op, task[x] + at, means, task[dx] + at, count);
      });
}

}  // namespace

void add_lrn_rules(Rules& rules) {
  rules.add(lrn);
  rules.add(lrn_gradient);
}

}  // namespace convoy::cpu
