#include "backend/cpu/ops/reductions.h"

#include <algorithm>

#include "backend/cpu/kernels/channels.h"
#include "backend/cpu/kernels/finish.h"
#include "backend/cpu/pages.h"

namespace convoy::cpu {
namespace {

/// Whole lines, so that no two tasks write to one.
int64_t task_pitch(int64_t rows, int64_t channels) { return round_up(rows * channels, kLineFloats); }

}  // namespace

void add_channel_sums(Lowering& lowering, const Shape& shape, Rows dy, Slot x, Slot centre, Slot sums, Slot products) {
  const int64_t channels = channels_of(shape);
  const int64_t pitch = task_pitch(2, channels);
  const Division division = lowering.divide(pixels_of(shape), ceil_div(channels, 2));
  const Slot partials = lowering.temporary(division.tasks() * pitch);
  lowering.add({division, [=](const Task& task) {
                  float* own = task[partials] + task.index * pitch;
                  std::fill_n(own, pitch, 0);
                  kernels::add_column_sums({.dy = task[dy.slot] + task.items.begin * dy.pitch,
                                            .dy_pitch = dy.pitch,
                                            .x = x ? task[x] + task.items.begin * channels : nullptr,
                                            .centre = task[centre],
                                            .sums = own,
                                            .products = own + channels,
                                            .rows = task.items.size(),
                                            .channels = channels});
                }});
  lowering.add({lowering.divide(channels, 2 * division.tasks()), [=](const Task& task) {
                  const auto total = [&](int64_t column) {
                    double sum = 0;
                    for (int64_t i = 0; i < division.tasks(); ++i) sum += task[partials][i * pitch + column];
                    return static_cast<float>(sum);
                  };
                  for (int64_t c = task.items.begin; c < task.items.end; ++c) {
                    if (sums) task[sums][c] = total(c);
                    if (products) task[products][c] = total(channels + c);
                  }
                }});
}

TaskMoments TaskMoments::allocate(Lowering& lowering, const Division& division, int64_t channels) {
  return {lowering.temporary(division.tasks() * task_pitch(kernels::kMomentRows, channels)), division.tasks(),
          channels};
}

float* TaskMoments::begin(const Task& task) const {
  if (!slot) return nullptr;
  const int64_t pitch = task_pitch(kernels::kMomentRows, channels);
  float* own = task[slot] + task.index * pitch;
  std::fill_n(own, pitch, 0);
  return own;
}

void TaskMoments::merge(Lowering& lowering, Slot bias, Slot moments) const {
  const int64_t pitch = task_pitch(kernels::kMomentRows, channels);
  lowering.add({lowering.divide(channels, 8 * tasks), [=, *this](const Task& task) {
                  for (int64_t c = task.items.begin; c < task.items.end; ++c) {
                    double count = 0;
                    double sum = 0;
                    double squares = 0;
                    for (int64_t i = 0; i < tasks; ++i) {
                      const auto row = [&](kernels::MomentRow which) -> double {
                        return task[slot][i * pitch + which * channels + c];
                      };
                      const double pivot = row(kernels::kPivotRow);
                      const double pivots = pivot * row(kernels::kCountRow);
                      count += row(kernels::kCountRow);
                      sum += row(kernels::kSumRow) + pivots;
                      squares += row(kernels::kSquareRow) + pivot * (2 * row(kernels::kSumRow) + pivots);
                    }
                    const double mean = sum / count;
                    task[moments][c] = static_cast<float>(mean) + (bias ? task[bias][c] : 0);
                    task[moments][channels + c] = static_cast<float>(std::max(squares / count - mean * mean, 0.0));
                  }
                }});
}

}  // namespace convoy::cpu
