#include "backend/cpu/ops/reductions.h"

#include <algorithm>

#include "backend/cpu/kernels/channels.h"
#include "backend/cpu/kernels/finish.h"
#include "backend/cpu/pages.h"

namespace convoy::cpu {

void add_channel_sums(Lowering& lowering, const Shape& shape, Rows dy, Slot x, Slot centre, Slot sums, Slot products) {
  const int64_t channels = channels_of(shape);
  const Division division = lowering.divide(pixels_of(shape), ceil_div(channels, 2));
  const TaskRows partials = TaskRows::allocate(lowering, division, 2, channels);
  lowering.add({division, [=](const Task& task) {
                  float* own = partials.begin(task);
                  kernels::add_column_sums({.dy = task[dy.slot] + task.items.begin * dy.pitch,
                                            .dy_pitch = dy.pitch,
                                            .x = x ? task[x] + task.items.begin * channels : nullptr,
                                            .x_pitch = channels,
                                            .centre = task[centre],
                                            .sums = own,
                                            .products = own + channels,
                                            .rows = task.items.size(),
                                            .channels = channels});
                }});
  partials.merge_sums(lowering, sums, products);
}

void MomentTotals::add(const float* column, int64_t channels) {
  const auto row = [&](kernels::MomentRow which) -> double { return column[which * channels]; };
  const double pivot = row(kernels::kPivotRow) - origin_;
  const double pivots = pivot * row(kernels::kCountRow);
  count_ += row(kernels::kCountRow);
  sum_ += row(kernels::kSumRow) + pivots;
  squares_ += row(kernels::kSquareRow) + pivot * (2 * row(kernels::kSumRow) + pivots);
}

double MomentTotals::variance() const {
  const double offset = sum_ / count_;
  return std::max(squares_ / count_ - offset * offset, 0.0);
}

TaskRows TaskRows::allocate(Lowering& lowering, const Division& division, int64_t rows, int64_t channels) {
  const int64_t pitch = round_up(rows * channels, kLineFloats);
  return {lowering.temporary(division.tasks() * pitch), division.tasks(), channels, pitch};
}

float* TaskRows::begin(const Task& task) const {
  if (!slot) return nullptr;
  float* own = task[slot] + task.index * pitch;
  std::fill_n(own, pitch, 0);
  return own;
}

void TaskRows::merge_sums(Lowering& lowering, Slot first, Slot second) const {
  lowering.add({lowering.divide(channels, 2 * tasks), [=, *this](const Task& task) {
                  const auto total = [&](int64_t column) {
                    double sum = 0;
                    for (int64_t i = 0; i < tasks; ++i) sum += task[slot][i * pitch + column];
                    return static_cast<float>(sum);
                  };
                  for (int64_t c = task.items.begin; c < task.items.end; ++c) {
                    if (first) task[first][c] = total(c);
                    if (second) task[second][c] = total(channels + c);
                  }
                }});
}

void TaskRows::merge_moments(Lowering& lowering, Slot bias, Slot moments) const {
  lowering.add({lowering.divide(channels, 8 * tasks), [=, *this](const Task& task) {
                  for (int64_t c = task.items.begin; c < task.items.end; ++c) {
                    MomentTotals totals(0);
                    for (int64_t i = 0; i < tasks; ++i) totals.add(task[slot] + i * pitch + c, channels);
                    task[moments][c] = static_cast<float>(totals.mean()) + (bias ? task[bias][c] : 0);
                    task[moments][channels + c] = static_cast<float>(totals.variance());
                  }
                }});
}

}  // namespace convoy::cpu
