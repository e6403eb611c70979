#include <algorithm>
#include <cmath>

#include "backend/cpu/kernels/channels.h"
#include "backend/cpu/kernels/finish.h"
#include "backend/cpu/ops/reductions.h"
#include "backend/cpu/ops/rules.h"
#include "graph/ops/normalization.h"

namespace convoy::cpu {
namespace {

/// A channels-last tensor, with each sample's pixels cut into chunks. Sums are taken by chunk and channel in float, and
/// put together in double. Factors are by sample and channel.
struct Chunks {
  int64_t samples;
  int64_t channels;
  int64_t pixels;  ///< Of a sample.
  int64_t groups;
  int64_t count;  ///< In a sample.

  static Chunks of(const Shape& shape, int64_t groups) {
    const int64_t pixels = shape.elements(2);
    return {shape[0], shape[1], pixels, groups, ceil_div(pixels, std::max<int64_t>(256, 32768 / shape[1]))};
  }
  int64_t group_width() const { return channels / groups; }
  double group_size() const { return static_cast<double>(pixels * group_width()); }
  /// `rows` floats for each channel of each chunk.
  Slot allocate_sums(Lowering& lowering, int64_t rows) const {
    return lowering.temporary(samples * count * rows * channels);
  }
  Slot allocate_factors(Lowering& lowering) const { return lowering.temporary(samples * channels); }

  /// Adds a step that calls body(task, chunk, where its sample's factors start, its rows of the tensor).
  void add_pass(Lowering& lowering, auto body) const {
    lowering.add({lowering.divide(samples * count, pixels / count * channels), [=, *this](const Task& task) {
                    for (int64_t chunk = task.items.begin; chunk < task.items.end; ++chunk) {
                      const int64_t sample = chunk / count;
                      const Range part = share_of(pixels, chunk % count, count);
                      body(task, chunk, sample * channels,
                           Range{sample * pixels + part.begin, sample * pixels + part.end});
                    }
                  }});
  }
  /// Adds a step that calls body(task, group of all samples' groups, its sample, its channels).
  void add_by_group(Lowering& lowering, auto body) const {
    lowering.add({lowering.divide(samples * groups, 8 * count * group_width()), [=, *this](const Task& task) {
                    for (int64_t group = task.items.begin; group < task.items.end; ++group) {
                      body(task, group, group / groups, share_of(channels, group % groups, groups));
                    }
                  }});
  }
};

/// Of some channels of one sample, from the moment sums of its chunks.
MomentTotals moments_of(const Chunks& chunks, const float* sums, Range channels) {
  MomentTotals totals(sums[kernels::kPivotRow * chunks.channels + channels.begin]);
  for (int64_t chunk = 0; chunk < chunks.count; ++chunk, sums += kernels::kMomentRows * chunks.channels) {
    for (int64_t c = channels.begin; c < channels.end; ++c) totals.add(sums + c, chunks.channels);
  }
  return totals;
}

void group_norm(Lowering& lowering, const GroupNorm& op) {
  const Chunks chunks = Chunks::of(lowering.input_shape(0), op.groups);
  const int64_t channels = chunks.channels;
  const int64_t pitch = kernels::kMomentRows * channels;
  const Slot x = lowering.input(0, Layout::channels_last);
  const Slot scale = lowering.input(1);
  const Slot shift = lowering.input(2);
  const Rows y = lowering.output_rows(0, 0);
  const Slot statistics = lowering.output(1);
  const Slot sums = chunks.allocate_sums(lowering, kernels::kMomentRows);
  const Slot centring = chunks.allocate_factors(lowering);
  const Slot factors = chunks.allocate_factors(lowering);
  const Slot offsets = chunks.allocate_factors(lowering);
  const auto results = [=](const Task& task, Range rows) {
    return kernels::Results{task[x] + rows.begin * channels, channels, {0, channels}, rows.begin, rows.size()};
  };

  chunks.add_pass(lowering, [=](const Task& task, int64_t chunk, int64_t /*first*/, Range rows) {
    float* own = task[sums] + chunk * pitch;
    std::fill_n(own, pitch, 0);
    for_each_block(rows, pixels_in_cache(channels),
                   [&](Range block) { kernels::add_moments(own, channels, results(task, block)); });
  });
  chunks.add_by_group(lowering, [=](const Task& task, int64_t group, int64_t sample, Range own) {
    const MomentTotals totals = moments_of(chunks, task[sums] + sample * chunks.count * pitch, own);
    const auto mean = static_cast<float>(totals.mean());
    const auto inverse = static_cast<float>(1 / std::sqrt(totals.variance() + op.epsilon));
    task[statistics][2 * group] = mean;
    task[statistics][2 * group + 1] = inverse;
    for (int64_t c = own.begin; c < own.end; ++c) {
      task[centring][sample * channels + c] = -mean;
      task[factors][sample * channels + c] = scale ? inverse * task[scale][c] : inverse;
      task[offsets][sample * channels + c] = shift ? task[shift][c] : 0;
    }
  });
  chunks.add_pass(lowering, [=](const Task& task, int64_t /*chunk*/, int64_t first, Range rows) {
    kernels::finish({.output = task[y.slot],
                     .output_pitch = y.pitch,
                     .channels = channels,
                     .bias = task[centring] + first,
                     .scale = task[factors] + first,
                     .shift = task[offsets] + first},
                    results(task, rows));
  });
}

/// With z the normalized x and g = dy · scale: dx = (g - mean(g) - z · mean(g · z)) · inverse deviation.
void group_norm_gradient(Lowering& lowering, const GroupNormGradient& op) {
  const Chunks chunks = Chunks::of(lowering.input_shape(0), op.forward.groups);
  const int64_t channels = chunks.channels;
  const Slot dy = lowering.input(0, Layout::channels_last);
  const Slot x = lowering.input(1, Layout::channels_last);
  const Slot statistics = lowering.input(2);
  const Slot scale = lowering.input(3);
  const Slot sums = chunks.allocate_sums(lowering, 2);
  const Slot centre = chunks.allocate_factors(lowering);
  const Slot dy_factors = chunks.allocate_factors(lowering);
  const Slot x_factors = chunks.allocate_factors(lowering);
  const Slot offsets = chunks.allocate_factors(lowering);
  const Slot dscales = chunks.allocate_factors(lowering);
  const Slot dshifts = chunks.allocate_factors(lowering);

  chunks.add_by_group(lowering, [=](const Task& task, int64_t group, int64_t sample, Range own) {
    std::fill_n(task[centre] + sample * channels + own.begin, own.size(), task[statistics][2 * group]);
  });
  chunks.add_pass(lowering, [=](const Task& task, int64_t chunk, int64_t first, Range rows) {
    float* own = task[sums] + chunk * 2 * channels;
    std::fill_n(own, 2 * channels, 0);
    const int64_t at = rows.begin * channels;
    kernels::add_column_sums({task[dy] + at, channels, task[x] + at, channels, task[centre] + first, own,
                              own + channels, rows.size(), channels});
  });
  chunks.add_by_group(lowering, [=](const Task& task, int64_t group, int64_t sample, Range own) {
    const double inverse = task[statistics][2 * group + 1];
    const int64_t first = sample * channels;
    double mean_g = 0;
    double mean_gz = 0;
    for (int64_t c = own.begin; c < own.end; ++c) {
      double dshift = 0;
      double dscale = 0;
      for (int64_t chunk = sample * chunks.count; chunk < (sample + 1) * chunks.count; ++chunk) {
        dshift += task[sums][2 * chunk * channels + c];
        dscale += task[sums][(2 * chunk + 1) * channels + c] * inverse;
      }
      const double factor = scale ? task[scale][c] : 1;
      mean_g += factor * dshift / chunks.group_size();
      mean_gz += factor * dscale / chunks.group_size();
      task[dshifts][first + c] = static_cast<float>(dshift);
      task[dscales][first + c] = static_cast<float>(dscale);
      task[dy_factors][first + c] = static_cast<float>(factor * inverse);
    }
    std::fill_n(task[x_factors] + first + own.begin, own.size(), static_cast<float>(-mean_gz * inverse * inverse));
    std::fill_n(task[offsets] + first + own.begin, own.size(), static_cast<float>(-mean_g * inverse));
  });
  for (const auto& [output, by_sample] : {std::pair{1, dscales}, {2, dshifts}}) {
    if (!lowering.needs_output(output)) continue;
    add_channel_sums(lowering, {chunks.samples, channels}, {by_sample, channels}, {}, {}, lowering.output(output), {});
  }
  if (!lowering.needs_output(0)) return;
  const Slot dx = lowering.output_over(0, 0, Layout::channels_last);
  chunks.add_pass(lowering, [=](const Task& task, int64_t /*chunk*/, int64_t first, Range rows) {
    const int64_t at = rows.begin * channels;
    kernels::blend_columns({task[dy] + at, task[x] + at, task[dy_factors] + first, task[x_factors] + first,
                            task[centre] + first, task[offsets] + first, task[dx] + at, rows.size(), channels});
  });
}

}  // namespace

void add_group_norm_rules(Rules& rules) {
  rules.add(group_norm);
  rules.add(group_norm_gradient);
}

}  // namespace convoy::cpu
