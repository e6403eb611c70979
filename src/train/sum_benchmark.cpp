#include "train/sum_benchmark.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "comm/gradient_sum.h"
#include "core/clock.h"
#include "core/error.h"
#include "record/statistics.h"

namespace convoy {
namespace {

/// The mean of the ranks' seconds for one sum, which is the same number on all.
double time_sum(Collective& ranks, GradientSum& sum, std::span<float> values) {
  std::ranges::fill(values, 1);
  ranks.gather_all({});
  const double start = steady_seconds();
  sum.finish();
  std::array seconds = {steady_seconds() - start};
  ranks.sum(seconds);

  const auto expected = static_cast<float>(ranks.size());
  if (!std::ranges::all_of(values, [&](float value) { return std::abs(value - expected) <= expected / 64; })) {
    throw RunError("a sum of {} bytes over the ranks came out wrong", values.size_bytes());
  }
  return seconds[0] / ranks.size();
}

double median_seconds(Collective& ranks, size_t count, Compression compression) {
  std::vector<float> values(count);
  GradientSum sum(ranks, values, compression);
  const double warm_up = time_sum(ranks, sum, values);
  std::vector<double> seconds(static_cast<size_t>(std::clamp(0.1 / warm_up, 3.0, 100.0)));
  std::ranges::generate(seconds, [&] { return time_sum(ranks, sum, values); });
  return median(seconds);
}

}  // namespace

std::vector<SumTiming> benchmark_sums(Collective& ranks, Compression compression) {
  if (ranks.size() == 1)
    throw InputError("--allreduce needs several ranks: give --workers or --hosts, or use a launcher");
  const double sent_share = 2.0 * (ranks.size() - 1) / ranks.size();
  std::vector<SumTiming> timings;
  for (const int log_bytes : {2, 6, 10, 14, 16, 18, 20, 22, 24, 26}) {
    const int64_t bytes = int64_t{1} << log_bytes;
    const double seconds = median_seconds(ranks, bytes / sizeof(float), compression);
    timings.push_back({bytes, seconds, sent_share * static_cast<double>(bytes) * 8 / seconds / 1e9});
    if (seconds > 1) break;
  }
  return timings;
}

}  // namespace convoy
