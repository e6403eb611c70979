#include "backend/cpu/kernels/pooling.h"

#include <algorithm>
#include <span>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/kernels/pooling.cpp"
#include <hwy/foreach_target.h>

#include "backend/cpu/kernels/choices-inl.h"
#include "backend/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace convoy::cpu::kernels::HWY_NAMESPACE {
namespace {

/// One of the pixels that a result is made from.
struct Contribution {
  int64_t offset;
  int32_t tap;
  float weight;
};

float inverse_count(const Pool& pool, const Triple& at) {
  const Sliding& s = pool.sliding;
  int64_t count = 1;
  for (int axis = 0; axis < 3; ++axis) {
    count *= pool.count_padding ? std::min(s.kernel[axis], s.input[axis] + s.pad_end[axis] - s.start(axis, at[axis]))
                                : s.taps_inside(axis, at[axis]).size();
  }
  return 1 / static_cast<float>(count);
}

/// Lists the inputs in the window of an output, in the order of their taps.
std::span<const Contribution> list_window(const Pool& pool, const Position& output, Contribution* list) {
  const Sliding& s = pool.sliding;
  const Triple strides = strides_of(s.input, pool.channels);
  const int64_t corner = output.sample * s.input[0] * strides[0] + dot(s.corner(output.at), strides);
  Contribution* end = list;
  s.for_each_tap_inside(output.at, [&](const Triple& tap) {
    *end++ = {corner + dot(tap, strides), static_cast<int32_t>(dot(tap, strides_of(s.kernel))), 0};
  });
  return {list, end};
}

/// The outputs along one axis whose windows cover an input.
Range covering(const Sliding& s, int axis, int64_t at) {
  const auto divide = [&](int64_t value) {
    return s.stride[axis] <= 2 ? value >> (s.stride[axis] - 1) : value / s.stride[axis];
  };
  const int64_t padded = at + s.pad[axis];
  return {padded < s.kernel[axis] ? 0 : divide(padded - s.kernel[axis]) + 1,
          std::min(divide(padded) + 1, s.output[axis])};
}

/// Lists the outputs whose windows cover an input.
std::span<const Contribution> list_covering(const Pool& pool, const Position& input, bool weighted,
                                            Contribution* list) {
  const Sliding& s = pool.sliding;
  const Triple strides = strides_of(s.output, pool.channels);
  const Range depths = covering(s, 0, input.at[0]);
  const Range heights = covering(s, 1, input.at[1]);
  const Range widths = covering(s, 2, input.at[2]);
  Contribution* end = list;
  for (int64_t d = depths.begin; d < depths.end; ++d) {
    for (int64_t h = heights.begin; h < heights.end; ++h) {
      const int64_t row = (input.at[0] - s.start(0, d)) * s.kernel[1] + input.at[1] - s.start(1, h);
      for (int64_t w = widths.begin; w < widths.end; ++w) {
        *end++ = {input.sample * s.output[0] * strides[0] + dot({d, h, w}, strides),
                  static_cast<int32_t>(row * s.kernel[2] + input.at[2] - s.start(2, w)),
                  weighted ? inverse_count(pool, {d, h, w}) : 0};
      }
    }
  }
  return {list, end};
}

template <typename Choice>
void max_pool_as(const Pool pool, const float* x, float* y, Choice* choices, Range pixels, Contribution* list) {
  Position position(pixels.begin, pool.sliding.output);
  for (int64_t pixel = pixels.begin; pixel < pixels.end; ++pixel, position.advance()) {
    const std::span window = list_window(pool, position, list);
    for_each_vector(pool.channels, [&](int64_t c, auto lanes) {
      Best best{lanes.load(x + window[0].offset + c), splat_tap(window[0].tap)};
      for (const Contribution& next : window.subspan(1)) {
        best.consider(lanes.load(x + next.offset + c), splat_tap(next.tap));
      }
      lanes.store(best.value, y + pixel * pool.channels + c);
      if (choices != nullptr) store_choices(lanes, best.tap, choices + pixel * pool.channels + c);
    });
  }
}

void max_pool_simd(const Pool& pool, const float* x, float* y, void* choices, Range pixels, float* scratch) {
  auto* list = reinterpret_cast<Contribution*>(scratch);
  if (pool.has_narrow_choices()) return max_pool_as(pool, x, y, static_cast<uint8_t*>(choices), pixels, list);
  max_pool_as(pool, x, y, static_cast<int32_t*>(choices), pixels, list);
}

void average_pool_simd(const Pool& pool, const float* x, float* y, Range pixels, float* scratch) {
  Position position(pixels.begin, pool.sliding.output);
  for (int64_t pixel = pixels.begin; pixel < pixels.end; ++pixel, position.advance()) {
    const std::span window = list_window(pool, position, reinterpret_cast<Contribution*>(scratch));
    const Vector weight = splat(inverse_count(pool, position.at));
    for_each_vector(pool.channels, [&](int64_t c, auto lanes) {
      Vector sum = zeros();
      for (const Contribution& next : window) sum += lanes.load(x + next.offset + c);
      lanes.store(sum * weight, y + pixel * pool.channels + c);
    });
  }
}

/// `Choice` is void for an average.
template <typename Choice>
void pool_gradient_as(const Pool pool, const float* dy, const Choice* choices, float* dx, Range pixels,
                      Contribution* list) {
  Position position(pixels.begin, pool.sliding.input);
  for (int64_t pixel = pixels.begin; pixel < pixels.end; ++pixel, position.advance()) {
    const std::span windows = list_covering(pool, position, std::is_void_v<Choice>, list);
    for_each_vector(pool.channels, [&](int64_t c, auto lanes) {
      Vector sum = zeros();
      for (const Contribution& next : windows) {
        const Vector gradient = lanes.load(dy + next.offset + c);
        if constexpr (std::is_void_v<Choice>) {
          sum = hn::MulAdd(gradient, splat(next.weight), sum);
        } else {
          const auto chosen = load_choices(lanes, choices + next.offset + c) == splat_tap(next.tap);
          sum += hn::IfThenElseZero(hn::RebindMask(Floats(), chosen), gradient);
        }
      }
      lanes.store(sum, dx + pixel * pool.channels + c);
    });
  }
}

void pool_gradient_simd(const Pool& pool, const float* dy, const void* choices, float* dx, Range pixels,
                        float* scratch) {
  auto* list = reinterpret_cast<Contribution*>(scratch);
  if (choices == nullptr) return pool_gradient_as(pool, dy, choices, dx, pixels, list);
  if (pool.has_narrow_choices()) {
    return pool_gradient_as(pool, dy, static_cast<const uint8_t*>(choices), dx, pixels, list);
  }
  pool_gradient_as(pool, dy, static_cast<const int32_t*>(choices), dx, pixels, list);
}

static_assert(sizeof(Contribution) == Pool::kScratchPerTap * sizeof(float));

}  // namespace
}  // namespace convoy::cpu::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace convoy::cpu::kernels {

CONVOY_DISPATCH(max_pool, (const Pool& pool, const float* x, float* y, void* choices, Range pixels, float* scratch),
                (pool, x, y, choices, pixels, scratch))
CONVOY_DISPATCH(average_pool, (const Pool& pool, const float* x, float* y, Range pixels, float* scratch),
                (pool, x, y, pixels, scratch))
CONVOY_DISPATCH(pool_gradient,
                (const Pool& pool, const float* dy, const void* choices, float* dx, Range pixels, float* scratch),
                (pool, dy, choices, dx, pixels, scratch))

}  // namespace convoy::cpu::kernels
#endif
