#include <algorithm>
#include <cmath>
#include <span>

#include "backend/cpu/kernels/channels.h"
#include "backend/cpu/ops/destination.h"
#include "backend/cpu/ops/reductions.h"
#include "backend/cpu/ops/rules.h"

namespace convoy::cpu {
namespace {

float inverse_deviation(float variance, float epsilon) { return 1 / std::sqrt(variance + epsilon); }

void pointwise(Lowering& lowering, const Fused<Pointwise>& op) {
  const Slot x = lowering.input(Epilogue::kData, Layout::channels_last);
  const auto over = lowering.has_input(Epilogue::kAddend) ? Epilogue::kAddend : Epilogue::kData;
  const Destination destination = Destination::of(lowering, op.epilogue, over);
  destination.add_from(lowering, x);
  lowering.describe("read" + destination.describe());
}

void channel_moments(Lowering& lowering, const ChannelMoments& /*op*/) {
  const Shape shape = lowering.input_shape(0);
  const int64_t channels = channels_of(shape);
  const int64_t block = pixels_in_cache(channels);
  const Slot x = lowering.input(0, Layout::channels_last);
  const Division division = lowering.divide(pixels_of(shape), channels);
  const TaskRows sums = TaskRows::allocate(lowering, division, kernels::kMomentRows, channels);
  lowering.add({division, [=](const Task& task) {
                  float* own = sums.begin(task);
                  for (int64_t first = task.items.begin; first < task.items.end; first += block) {
                    kernels::add_moments(own, channels,
                                         {.values = task[x] + first * channels,
                                          .pitch = channels,
                                          .channels = {0, channels},
                                          .length = std::min(block, task.items.end - first)});
                  }
                }});
  sums.merge_moments(lowering, {}, lowering.output());
}

/// Two numbers for each channel, and the count of the values that they come from.
struct ChannelPairs {
  Slot pairs;  ///< [2, channels]
  int64_t channels = 0;
  int64_t own_count = 0;
  Slot shared_count;  ///< In place of `own_count`, once the ranks have met.

  float count(const Task& task) const { return shared_count ? *task[shared_count] : static_cast<float>(own_count); }
};

/// Adds the step in which the ranks meet, in one sum. `to_terms` makes a rank's pair additive, and `from_totals` undoes
/// that; each takes the two numbers and their count.
ChannelPairs over_ranks(Lowering& lowering, const ChannelPairs& own, auto to_terms, auto from_totals) {
  const int64_t channels = own.channels;
  const Slot message = lowering.temporary(2 * (2 * channels + 1));
  const Slot all = lowering.temporary(2 * channels + 1);
  lowering.add_serial([=](const Task& task) {
    const std::span terms(reinterpret_cast<double*>(task[message]), 2 * channels + 1);
    std::copy_n(task[own.pairs], 2 * channels, terms.begin());
    terms.back() = static_cast<double>(own.own_count);
    for (int64_t c = 0; c < channels; ++c) to_terms(terms[c], terms[channels + c], terms.back());
    task.ranks.sum(terms);
    for (int64_t c = 0; c < channels; ++c) from_totals(terms[c], terms[channels + c], terms.back());
    std::ranges::transform(terms, task[all], [](double total) { return static_cast<float>(total); });
  });
  return {.pairs = all, .channels = channels, .shared_count = all + 2 * channels};
}

/// The square of an fp32 mean is exact in double, so subtracting it loses nothing that fp32 values could have shown.
ChannelPairs moments_over_ranks(Lowering& lowering, const ChannelPairs& own) {
  const auto to_powers = [](double& mean, double& variance, double count) {
    variance = count * (variance + mean * mean);
    mean *= count;
  };
  const auto to_moments = [](double& sum, double& squares, double count) {
    sum /= count;
    squares = std::max(squares / count - sum * sum, 0.0);
  };
  return over_ranks(lowering, own, to_powers, to_moments);
}

ChannelPairs sums_over_ranks(Lowering& lowering, const ChannelPairs& own) {
  const auto unchanged = [](double /*first*/, double /*second*/, double /*count*/) {};
  return over_ranks(lowering, own, unchanged, unchanged);
}

void batch_statistics(Lowering& lowering, const BatchStatistics& op) {
  const int64_t channels = lowering.output_shape()[0];
  const ChannelPairs own{lowering.input(0), channels, op.samples};
  const ChannelPairs batch = op.norm.synchronized ? moments_over_ranks(lowering, own) : own;
  const Slot moments = batch.pairs;
  const Slot old_mean = lowering.input(1);
  const Slot old_variance = lowering.input(2);
  const Slot old_count = lowering.input(3);
  const Slot mean = lowering.output(0);
  const Slot inverse = lowering.output(1);
  const Slot new_mean = lowering.output(2);
  const Slot new_variance = lowering.output(3);
  const Slot new_count = old_count ? lowering.output(4) : Slot{};
  const float keep = op.norm.keep;
  const float weight = old_count ? 1 : 1 - keep;
  lowering.add_serial([=](const Task& task) {
    const float samples = batch.count(task);
    const float unbias = samples > 1 ? samples / (samples - 1) : 1;
    for (int64_t c = 0; c < channels; ++c) {
      const float variance = task[moments][channels + c];
      task[mean][c] = task[moments][c];
      task[inverse][c] = inverse_deviation(variance, op.norm.epsilon);
      task[new_mean][c] = keep * task[old_mean][c] + weight * task[moments][c];
      task[new_variance][c] = keep * task[old_variance][c] + weight * unbias * variance;
    }
    if (old_count) *task[new_count] = keep * *task[old_count] + 1;
  });
}

void stored_statistics(Lowering& lowering, const StoredStatistics& op) {
  const int64_t channels = lowering.output_shape()[0];
  const Slot stored_mean = lowering.input(0);
  const Slot stored_variance = lowering.input(1);
  const Slot count = lowering.input(2);
  const Slot mean = lowering.output(0);
  const Slot inverse = lowering.output(1);
  lowering.add_serial([=](const Task& task) {
    const float divisor = count ? *task[count] : 1;
    const float factor = divisor == 0 ? 0 : 1 / divisor;
    for (int64_t c = 0; c < channels; ++c) {
      task[mean][c] = task[stored_mean][c] * factor;
      task[inverse][c] = inverse_deviation(task[stored_variance][c] * factor, op.epsilon);
    }
  });
}

void channel_factors(Lowering& lowering, const ChannelFactors& /*op*/) {
  const int64_t channels = lowering.output_shape()[0];
  const Slot mean = lowering.input(0);
  const Slot inverse = lowering.input(1);
  const Slot scale = lowering.input(2);
  const Slot shift = lowering.input(3);
  const Slot a = lowering.output(0);
  const Slot b = lowering.output(1);
  lowering.add_serial([=](const Task& task) {
    for (int64_t c = 0; c < channels; ++c) {
      task[a][c] = task[inverse][c] * (scale ? task[scale][c] : 1);
      task[b][c] = (shift ? task[shift][c] : 0) - task[mean][c] * task[a][c];
    }
  });
}

void gradient_sums(Lowering& lowering, const GradientSums& /*op*/) {
  const Shape shape = lowering.input_shape(0);
  const Rows dy = lowering.input_rows(0);
  const Slot x = lowering.input(1, Layout::channels_last);
  const Slot sums = lowering.output();
  add_channel_sums(lowering, shape, dy, x, lowering.input(2), sums, sums + channels_of(shape));
}

/// With r the inverse deviation and m the values a channel: dshift = Σ dy, dscale = r · Σ dy · (x - mean), and
/// dx = scale · r · (dy - dshift / m - (x - mean) · r · dscale / m). With stored statistics, only dy is in the bracket.
/// Synchronized, the bracket has the sums and the m of all ranks.
void batch_norm_gradient(Lowering& lowering, const BatchNormGradient& op) {
  const Shape shape = lowering.input_shape(0);
  const int64_t channels = channels_of(shape);
  const Slot dy = lowering.input(0, Layout::channels_last);
  const Slot x = lowering.input(1, Layout::channels_last);
  const Slot mean = lowering.input(2);
  const Slot inverse = lowering.input(3);
  const Slot scale = lowering.input(4);
  const Slot sums = lowering.input(5);
  const Slot dscale = lowering.output(1);
  const Slot dshift = lowering.output(2);

  const Slot a = lowering.temporary(channels);
  const Slot b = lowering.temporary(channels);
  const Slot offset = lowering.temporary(channels);
  const ChannelPairs own{sums, channels, pixels_of(shape)};
  const ChannelPairs batch = op.synchronized && lowering.needs_output(0) ? sums_over_ranks(lowering, own) : own;
  lowering.add_serial([=](const Task& task) {
    const float share = op.training ? 1 / batch.count(task) : 0;
    for (int64_t c = 0; c < channels; ++c) {
      const float r = task[inverse][c];
      task[dshift][c] = task[sums][c];
      task[dscale][c] = task[sums][channels + c] * r;
      task[a][c] = r * (scale ? task[scale][c] : 1);
      task[b][c] = -task[a][c] * r * (task[batch.pairs][channels + c] * r) * share;
      task[offset][c] = -task[a][c] * task[batch.pairs][c] * share;
    }
  });

  if (!lowering.needs_output(0)) return;
  const Slot dx = lowering.output_over(0, 0, Layout::channels_last);
  lowering.add({lowering.divide(pixels_of(shape), channels), [=](const Task& task) {
                  const int64_t at = task.items.begin * channels;
                  kernels::blend_columns({task[dy] + at, task[x] + at, task[a], task[b], task[mean], task[offset],
                                          task[dx] + at, task.items.size(), channels});
                }});
}

}  // namespace

void add_batch_norm_rules(Rules& rules) {
  rules.add(pointwise);
  rules.add(channel_moments);
  rules.add(batch_statistics);
  rules.add(stored_statistics);
  rules.add(channel_factors);
  rules.add(gradient_sums);
  rules.add(batch_norm_gradient);
}

}  // namespace convoy::cpu
