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

constexpr int kRun = Depthwise::kRun;

/// Neighbouring taps along the last axis, and the inputs that they meet in one run of outputs.
struct Stretch {
  int64_t x;
  int64_t weight;
  uint64_t inside;  ///< A bit for each input that is not padding.
};
static_assert(sizeof(Stretch) == Depthwise::kScratchPerTap * sizeof(float));

/// Stretches of kTaps taps, which move on by kStride inputs from one output to the next. Each input is loaded once for
/// all the taps. With one tap and a step of its own between the inputs, this serves any window.
template <int kTaps, int kStride>
struct Stretches {
  static constexpr int kInputs = (kRun - 1) * kStride + kTaps;

  static int64_t step(const Sliding& s) { return kTaps > 1 ? 1 : s.stride[2]; }

  /// Calls body(first pixel, length, stretches) for each run.
  static HWY_INLINE void for_each_run(const Depthwise& op, Range pixels, float* scratch, const auto& body) {
    const Sliding& s = op.sliding;
    const Triple strides = strides_of(s.input, op.x_pitch);
    const Triple x_steps = times(strides, s.dilation);
    const Triple weight_steps = strides_of(s.kernel, op.weight_pitch);
    Position position(pixels.begin, s.output);
    for (int64_t pixel = pixels.begin; pixel < pixels.end;) {
      const Triple& at = position.at;
      const int64_t length = std::min<int64_t>(kRun, s.output[2] - at[2]);
      const int64_t corner = position.sample * s.input[0] * strides[0] + dot(s.corner(at), strides);
      const Range depths = s.taps_inside(0, at[0]);
      const Range heights = s.taps_inside(1, at[1]);
      const auto inputs_before = [&](int64_t distance) {
        const int64_t count =
            std::min(ceil_div(std::max<int64_t>(distance, 0), step(s)), (length - 1) * kStride + kTaps);
        return (uint64_t{1} << count) - 1;
      };
      auto* const first = reinterpret_cast<Stretch*>(scratch);
      Stretch* end = first;
      for (int64_t w = 0; w < s.kernel[2]; w += kTaps) {
        const int64_t start = s.start(2, at[2]) + w * s.dilation[2];
        const uint64_t inside = inputs_before(s.input[2] - start) & ~inputs_before(-start);
        for (int64_t d = depths.begin; d < depths.end; ++d) {
          for (int64_t h = heights.begin; h < heights.end; ++h)
            *end++ = {corner + dot({d, h, w}, x_steps), dot({d, h, w}, weight_steps), inside};
        }
      }
      body(pixel, length, std::span<const Stretch>(first, end));
      position.advance(length);
      pixel += length;
    }
  }

  /// Calls visit(input, output, tap) for each product of a stretch.
  static HWY_INLINE void for_each_product(const float* x, int64_t x_step, uint64_t inside, auto lanes, auto visit) {
    HWY_UNROLL(32)
    for (int j = 0; j < kInputs; ++j, x += x_step) {
      if (HWY_UNLIKELY((inside >> j & 1) == 0)) continue;
      const Vector input = lanes.load(x);
      HWY_UNROLL(8)
      for (int tap = 0; tap < kTaps; ++tap) {
        if (j >= tap && (j - tap) % kStride == 0 && (j - tap) / kStride < kRun) visit(input, (j - tap) / kStride, tap);
      }
    }
  }

  static HWY_FLATTEN void forward(const Depthwise op, const float* x, const float* weights, Range pixels, float* rows,
                                  float* scratch, Prefetch& prefetch) {
    const int64_t x_step = step(op.sliding) * op.x_pitch;
    for_each_run(op, pixels, scratch, [&](int64_t pixel, int64_t /*length*/, std::span<const Stretch> stretches) {
      float* to = rows + (pixel - pixels.begin) * op.weight_pitch;
      for_each_vector(op.channels, [&](int64_t c, auto lanes) {
        Vector sums[kRun];
        for (Vector& sum : sums) sum = zeros();
        for (const Stretch& stretch : stretches) {
          prefetch.advance(kRun * kTaps * kLanes);
          Vector taps[kTaps];
          for (int tap = 0; tap < kTaps; ++tap) taps[tap] = load(weights + stretch.weight + tap * op.weight_pitch + c);
          for_each_product(x + stretch.x + c, x_step, stretch.inside, lanes,
                           [&](Vector input, int i, int tap) { sums[i] = hn::MulAdd(taps[tap], input, sums[i]); });
        }
        for (int i = 0; i < kRun; ++i) store(sums[i], to + i * op.weight_pitch + c);
      });
    });
  }

  static HWY_FLATTEN void weight_gradient(const Depthwise op, const float* x, const float* dy, int64_t dy_pitch,
                                          Range pixels, float* gradient, float* scratch, Prefetch& prefetch) {
    const int64_t x_step = step(op.sliding) * op.x_pitch;
    for_each_run(op, pixels, scratch, [&](int64_t pixel, int64_t length, std::span<const Stretch> stretches) {
      for_each_vector(op.channels, [&](int64_t c, auto lanes) {
        Vector arriving[kRun];
        for (int i = 0; i < kRun; ++i) arriving[i] = i < length ? lanes.load(dy + (pixel + i) * dy_pitch + c) : zeros();
        for (const Stretch& stretch : stretches) {
          prefetch.advance(kRun * kTaps * kLanes);
          float* totals = gradient + stretch.weight + c;
          Vector sums[kTaps];
          for (int tap = 0; tap < kTaps; ++tap) sums[tap] = load(totals + tap * op.weight_pitch);
          for_each_product(x + stretch.x + c, x_step, stretch.inside, lanes, [&](Vector input, int i, int tap) {
            sums[tap] = hn::MulAdd(arriving[i], input, sums[tap]);
          });
          for (int tap = 0; tap < kTaps; ++tap) store(sums[tap], totals + tap * op.weight_pitch);
        }
      });
    });
  }
};

/// Calls visit(Stretches) with the longest that fit the window.
void with_stretches(const Sliding& s, auto visit) {
  const auto fits = [&](int taps, int stride) {
    return s.kernel[2] == taps && s.stride[2] == stride && s.dilation[2] == 1;
  };
  if (fits(3, 1)) return visit(Stretches<3, 1>());
  if (fits(3, 2)) return visit(Stretches<3, 2>());
  if (fits(5, 1)) return visit(Stretches<5, 1>());
  if (fits(7, 1)) return visit(Stretches<7, 1>());
  visit(Stretches<1, 1>());
}

void depthwise_simd(const Depthwise& op, const float* x, const float* weights, Range pixels, float* rows,
                    float* scratch, Prefetch& prefetch) {
  with_stretches(op.sliding,
                 [&](auto stretches) { stretches.forward(op, x, weights, pixels, rows, scratch, prefetch); });
}

void depthwise_weight_gradient_simd(const Depthwise& op, const float* x, const float* dy, int64_t dy_pitch,
                                    Range pixels, float* gradient, float* scratch, Prefetch& prefetch) {
  with_stretches(op.sliding, [&](auto stretches) {
    stretches.weight_gradient(op, x, dy, dy_pitch, pixels, gradient, scratch, prefetch);
  });
}

}  // namespace
}  // namespace convoy::cpu::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace convoy::cpu::kernels {

CONVOY_DISPATCH(depthwise,
                (const Depthwise& op, const float* x, const float* weights, Range pixels, float* rows, float* scratch,
                 Prefetch& prefetch),
                (op, x, weights, pixels, rows, scratch, prefetch))
CONVOY_DISPATCH(depthwise_weight_gradient,
                (const Depthwise& op, const float* x, const float* dy, int64_t dy_pitch, Range pixels, float* gradient,
                 float* scratch, Prefetch& prefetch),
                (op, x, dy, dy_pitch, pixels, gradient, scratch, prefetch))

}  // namespace convoy::cpu::kernels
#endif
