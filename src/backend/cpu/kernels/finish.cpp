#include "backend/cpu/kernels/finish.h"

#include "backend/cpu/kernels/channels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/kernels/finish.cpp"
#include <hwy/foreach_target.h>

#include "backend/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace convoy::cpu::kernels::HWY_NAMESPACE {
namespace {

void add_moments_simd(float* moments, int64_t channels, const Results& results) {
  float* const base = moments + results.channels.begin;
  const Vector added = splat(static_cast<float>(results.runs * results.length));
  for_each_vector(results.channels.size(), [&](int64_t c, auto lanes) {
    const auto row = [&](MomentRow which) { return base + which * channels + c; };
    const Vector count = lanes.load(row(kCountRow));
    const Vector pivot = hn::IfThenElse(count == zeros(), lanes.load(results.values + c), lanes.load(row(kPivotRow)));
    Vector sum = zeros();
    Vector squares = zeros();
    for (int64_t run = 0; run < results.runs; ++run) {
      const float* from = results.values + run * results.run_pitch + c;
      for (int64_t i = 0; i < results.length; ++i) {
        const Vector offset = lanes.load(from + i * results.pitch) - pivot;
        sum += offset;
        squares = hn::MulAdd(offset, offset, squares);
      }
    }
    lanes.store(count + added, row(kCountRow));
    lanes.store(pivot, row(kPivotRow));
    lanes.store(sum + lanes.load(row(kSumRow)), row(kSumRow));
    lanes.store(squares + lanes.load(row(kSquareRow)), row(kSquareRow));
  });
}

enum class Ending : uint8_t { none, rectify, mask };

// The branches on absent vectors go the same way all the time, and cost less than the stores.
template <Ending kEnding, bool kAdds>
void finish_as(const Finish& finish, const Results& results) {
  const Rectifier rectifier = finish.rectifier.value_or(Rectifier{});
  const Vector slope = splat(rectifier.slope);
  const Vector high = splat(rectifier.high);
  const int64_t first = results.channels.begin;
  const int64_t width = results.channels.size();
  const float* const bias = finish.bias != nullptr ? finish.bias + first : nullptr;
  const float* const scale = finish.scale != nullptr ? finish.scale + first : nullptr;
  const float* const shift = finish.shift != nullptr ? finish.shift + first : nullptr;

  for (int64_t run = 0; run < results.runs; ++run) {
    for (int64_t i = 0; i < results.length; ++i) {
      const int64_t pixel = results.first + run * results.run_step + i * results.step;
      const float* from = results.values + run * results.run_pitch + i * results.pitch;
      const float* addend = kAdds ? finish.addend + pixel * finish.channels + first : nullptr;
      const float* witness = kEnding == Ending::mask ? finish.witness + pixel * finish.channels + first : nullptr;
      float* to = finish.output + pixel * finish.output_pitch + first;
      for_each_vector(width, [&](int64_t c, auto lanes) {
        Vector v = lanes.load(from + c);
        if (bias != nullptr) v += lanes.load(bias + c);
        if (scale != nullptr) v = hn::MulAdd(v, lanes.load(scale + c), lanes.load(shift + c));
        if constexpr (kAdds) v += lanes.load(addend + c);
        if constexpr (kEnding == Ending::rectify) {
          v = hn::IfThenElse(v > high, high, hn::IfThenElse(v > zeros(), v, v * slope));
        } else if constexpr (kEnding == Ending::mask) {
          const Vector y = lanes.load(witness + c);
          v = hn::IfThenZeroElse(y >= high, hn::IfThenElse(y > zeros(), v, v * slope));
        }
        lanes.store(v, to + c);
      });
    }
  }
}

template <Ending kEnding>
void finish_as(const Finish& finish, const Results& results) {
  finish.addend != nullptr ? finish_as<kEnding, true>(finish, results) : finish_as<kEnding, false>(finish, results);
}

void add_sums(const Finish& finish, const Results& results) {
  const int64_t c = results.channels.begin;
  for (int64_t run = 0; run < results.runs; ++run) {
    const int64_t pixel = results.first + run * results.run_step;
    add_column_sums({.dy = finish.output + pixel * finish.output_pitch + c,
                     .dy_pitch = results.step * finish.output_pitch,
                     .x = finish.partner + pixel * finish.channels + c,
                     .x_pitch = results.step * finish.channels,
                     .centre = finish.centre + c,
                     .sums = finish.sums + c,
                     .products = finish.sums + finish.channels + c,
                     .rows = results.length,
                     .channels = results.channels.size()});
  }
}

void finish_simd(const Finish& finish, const Results& results) {
  if (finish.moments != nullptr) add_moments_simd(finish.moments, finish.channels, results);
  if (finish.witness != nullptr) {
    finish_as<Ending::mask>(finish, results);
  } else {
    finish.rectifier ? finish_as<Ending::rectify>(finish, results) : finish_as<Ending::none>(finish, results);
  }
  if (finish.sums != nullptr) add_sums(finish, results);
}

}  // namespace
}  // namespace convoy::cpu::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace convoy::cpu::kernels {

CONVOY_DISPATCH(finish, (const Finish& finish, const Results& results), (finish, results))
CONVOY_DISPATCH(add_moments, (float* moments, int64_t channels, const Results& results), (moments, channels, results))

}  // namespace convoy::cpu::kernels
#endif
