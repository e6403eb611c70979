#include "backend/cpu/kernels/depthwise.h"

#include <algorithm>
#include <span>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/kernels/depthwise.cpp"
#include <hwy/foreach_target.h>

#include "backend/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace convoy::cpu::kernels::HWY_NAMESPACE {
namespace {

/// The pixels that share each load of a weight.
constexpr int64_t kRun = 4;

struct Tap {
  int64_t x;
  int64_t weight;
};
static_assert(sizeof(Tap) == Depthwise::kScratchPerTap * sizeof(float));

/// Calls body(run length as a constant, first pixel, taps inside the tensor) for runs of neighbouring outputs whose
/// windows meet the padding alike.
template <typename Body>
HWY_INLINE void for_each_run(const Depthwise& op, Range pixels, float* scratch, const Body& body) {
  const Sliding& s = op.sliding;
  const Triple strides = strides_of(s.input, op.x_pitch);
  const Triple x_steps = times(strides, s.dilation);
  const Triple weight_steps = strides_of(s.kernel, op.weight_pitch);
  const Range clear = s.outputs_clear_of_padding(2);
  Position position(pixels.begin, s.output);
  for (int64_t pixel = pixels.begin; pixel < pixels.end;) {
    const Triple& at = position.at;
    const int64_t corner = position.sample * s.input[0] * strides[0] + dot(s.corner(at), strides);
    Tap* const taps = reinterpret_cast<Tap*>(scratch);
    Tap* end = taps;
    s.for_each_tap_inside(at,
                          [&](const Triple& tap) { *end++ = {corner + dot(tap, x_steps), dot(tap, weight_steps)}; });

    const bool is_run = clear.contains(at[2]) && std::min(clear.end - at[2], pixels.end - pixel) >= kRun;
    if (is_run) {
      body(std::integral_constant<int, kRun>(), pixel, std::span(taps, end));
    } else {
      body(std::integral_constant<int, 1>(), pixel, std::span(taps, end));
    }
    position.advance(is_run ? kRun : 1);
    pixel += is_run ? kRun : 1;
  }
}

void depthwise_simd(const Depthwise op, const float* x, const float* weights, Range pixels, float* rows,
                    float* scratch) {
  const int64_t step = op.sliding.stride[2] * op.x_pitch;
  for_each_run(op, pixels, scratch, [&](auto length, int64_t pixel, std::span<const Tap> taps) {
    float* to = rows + (pixel - pixels.begin) * op.weight_pitch;
    for_each_vector(op.channels, [&](int64_t c, auto lanes) {
      Vector sums[length()];
      for (Vector& sum : sums) sum = zeros();
      for (const Tap& tap : taps) {
        const Vector weight = load(weights + tap.weight + c);
        for (int i = 0; i < length(); ++i) sums[i] = hn::MulAdd(weight, lanes.load(x + tap.x + i * step + c), sums[i]);
      }
      for (int i = 0; i < length(); ++i) store(sums[i], to + i * op.weight_pitch + c);
    });
  });
}

void depthwise_weight_gradient_simd(const Depthwise op, const float* x, const float* dy, int64_t dy_pitch, Range pixels,
                                    float* gradient, float* scratch) {
  const int64_t step = op.sliding.stride[2] * op.x_pitch;
  for_each_run(op, pixels, scratch, [&](auto length, int64_t pixel, std::span<const Tap> taps) {
    for_each_vector(op.channels, [&](int64_t c, auto lanes) {
      Vector arriving[length()];
      for (int i = 0; i < length(); ++i) arriving[i] = lanes.load(dy + (pixel + i) * dy_pitch + c);
      for (const Tap& tap : taps) {
        Vector sum = load(gradient + tap.weight + c);
        for (int i = 0; i < length(); ++i) sum = hn::MulAdd(arriving[i], lanes.load(x + tap.x + i * step + c), sum);
        store(sum, gradient + tap.weight + c);
      }
    });
  });
}

}  // namespace
}  // namespace convoy::cpu::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace convoy::cpu::kernels {

CONVOY_DISPATCH(depthwise,
                (const Depthwise& op, const float* x, const float* weights, Range pixels, float* rows, float* scratch),
                (op, x, weights, pixels, rows, scratch))
CONVOY_DISPATCH(depthwise_weight_gradient,
                (const Depthwise& op, const float* x, const float* dy, int64_t dy_pitch, Range pixels, float* gradient,
                 float* scratch),
                (op, x, dy, dy_pitch, pixels, gradient, scratch))

}  // namespace convoy::cpu::kernels
#endif
