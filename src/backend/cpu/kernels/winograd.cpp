#include "backend/cpu/kernels/winograd.h"

#include <algorithm>
#include <numbers>
#include <utility>

#include "backend/cpu/pages.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/kernels/winograd.cpp"
#include <hwy/foreach_target.h>

#include "backend/cpu/kernels/choices-inl.h"
#include "backend/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace convoy::cpu::kernels::HWY_NAMESPACE {
namespace {

// The points are 0, a, -a, b, -b and ∞, in that order, with a² = ½ and b² = 2.
constexpr float kA = std::numbers::sqrt2_v<float> / 2;
constexpr float kB = std::numbers::sqrt2_v<float>;
constexpr std::array<float, 5> kPowersOfA{1, kA, 0.5F, kA / 2, 0.25F};
constexpr std::array<float, 5> kPowersOfB{1, kB, 2, kB * 2, 4};

/// The rows of I are the Lagrange polynomials of the finite points p, ∏ (x - q) / (p - q) over the other q, and last
/// ∏ (x - q) over all five. The denominators are 1 at 0, -1.5 at ±a and 6 at ±b.
struct Interpolate {
  static HWY_INLINE void apply(const float* from, int64_t in, float* to, int64_t out) {
    const Vector d0 = load(from), d1 = load(from + in), d2 = load(from + 2 * in);
    const Vector d3 = load(from + 3 * in), d4 = load(from + 4 * in), d5 = load(from + 5 * in);
    const Vector even_a = hn::NegMulAdd(splat(2), d2, d4) * splat(-1 / 1.5F);
    const Vector even_b = hn::NegMulAdd(splat(0.5F), d2, d4) * splat(1 / 6.0F);
    const Vector odd_a = hn::NegMulAdd(splat(2), d1, d3);
    const Vector odd_b = hn::NegMulAdd(splat(0.5F), d1, d3);
    store(hn::NegMulAdd(splat(2.5F), d2, d0 + d4), to);
    store(hn::NegMulAdd(splat(kA / 1.5F), odd_a, even_a), to + out);
    store(hn::MulAdd(splat(kA / 1.5F), odd_a, even_a), to + 2 * out);
    store(hn::MulAdd(splat(kB / 6), odd_b, even_b), to + 3 * out);
    store(hn::NegMulAdd(splat(kB / 6), odd_b, even_b), to + 4 * out);
    store(hn::NegMulAdd(splat(2.5F), d3, d1 + d5), to + 5 * out);
  }
};

/// A polynomial's values at p and -p are its even part plus and minus its odd part; at ∞, its leading coefficient.
template <int kSize>
struct Evaluate {
  static HWY_INLINE void apply(const float* from, int64_t in, float* to, int64_t out) {
    Vector c[kSize];
    for (int i = 0; i < kSize; ++i) c[i] = load(from + i * in);
    const auto store_pair = [&](const std::array<float, 5>& powers, float* pair) {
      Vector even = c[0];
      Vector odd = c[1];
      for (int i = 2; i < kSize; i += 2) even = hn::MulAdd(splat(powers[i]), c[i], even);
      for (int i = 3; i < kSize; i += 2) odd = hn::MulAdd(splat(powers[i - 1]), c[i], odd);
      store(hn::MulAdd(splat(powers[1]), odd, even), pair);
      store(hn::NegMulAdd(splat(powers[1]), odd, even), pair + out);
    };
    store(c[0], to);
    store_pair(kPowersOfA, to + out);
    store_pair(kPowersOfB, to + 3 * out);
    store(c[kSize - 1], to + 5 * out);
  }
};

/// The transpose of Evaluate.
template <int kSize>
struct Collect {
  static HWY_INLINE void apply(const float* from, int64_t in, float* to, int64_t out) {
    const Vector v0 = load(from), v1 = load(from + in), v2 = load(from + 2 * in);
    const Vector v3 = load(from + 3 * in), v4 = load(from + 4 * in), v5 = load(from + 5 * in);
    const Vector at_a[2] = {v1 + v2, v1 - v2};
    const Vector at_b[2] = {v3 + v4, v3 - v4};
    store(v0 + at_a[0] + at_b[0], to);
    for (int i = 1; i < kSize; ++i) {
      const Vector part =
          i == kSize - 1 ? hn::MulAdd(splat(kPowersOfB[i]), at_b[i % 2], v5) : splat(kPowersOfB[i]) * at_b[i % 2];
      store(hn::MulAdd(splat(kPowersOfA[i]), at_a[i % 2], part), to + i * out);
    }
  }
};

/// Transforms every line along `axis` of a block that has `extents` places along the other two.
template <typename Line>
HWY_NOINLINE HWY_FLATTEN void transform_lines(const Block<const float>& from, const Block<float>& to,
                                              const Triple& extents, int axis, int64_t width) {
  struct Loop {
    int64_t count, in, out;
  };
  const auto loop_along = [&](int other) { return Loop{extents[other], from.strides[other], to.strides[other]}; };
  Loop inner{ceil_div(width, kLanes), kLanes, kLanes};
  Loop middle = loop_along(axis == 2 ? 1 : 2);
  Loop outer = loop_along(axis == 0 ? 1 : 0);
  // With few channels, short inner loops would cost more than their arithmetic.
  const auto absorb = [](Loop& small, Loop& large) {
    if (small.count == 1) return std::swap(small, large);
    if (large.in == small.count * small.in && large.out == small.count * small.out) {
      small.count *= std::exchange(large.count, 1);
    }
  };
  absorb(inner, middle);
  absorb(middle, outer);
  absorb(inner, middle);

  const int64_t in = from.strides[axis];
  const int64_t out = to.strides[axis];
  for (int64_t i = 0; i < outer.count; ++i) {
    for (int64_t j = 0; j < middle.count; ++j) {
      const float* source = from.data + i * outer.in + j * middle.in;
      float* target = to.data + i * outer.out + j * middle.out;
      for (int64_t k = inner.count; k > 0; --k, source += inner.in, target += inner.out)
        Line::apply(source, in, target, out);
    }
  }
}

using LineTransform = decltype(&transform_lines<Interpolate>);

template <template <int> typename Line>
LineTransform of_size(int64_t size) {
  constexpr std::array kBySize{transform_lines<Line<2>>, transform_lines<Line<3>>, transform_lines<Line<4>>,
                               transform_lines<Line<5>>};
  return kBySize[size - 2];
}

/// Takes a block of extents `before` to a tile of extents `after`, axis by axis: as many channels at a time as stay in
/// the first-level cache from one axis to the next.
void transform(Block<const float> from, Block<float> tile, const Triple& points, const Triple& before,
               const Triple& after, int64_t width, auto along) {
  const int64_t chunk = volume(points) > 36 ? 2 * kLineFloats : 8 * kLineFloats;
  const bool grows = volume(after) > volume(before);
  for (int64_t first = 0; first < width; first += chunk) {
    Block<const float> source{from.data + first, from.strides};
    const Block<float> target{tile.data + first, tile.strides};
    Triple extents = before;
    for (int i = 0; i < 3; ++i) {
      const int axis = grows ? 2 - i : i;  // The last axis has the shortest loops, so it gets the fewest lines.
      if (points[axis] == 1) continue;
      along(axis)(source, target, extents, axis, std::min(chunk, width - first));
      source = {target.data, target.strides};
      extents[axis] = after[axis];
    }
  }
}

void winograd_interpolate_simd(Block<const float> from, Block<float> tile, const Triple& points, int64_t width) {
  transform(from, tile, points, points, points, width, [](int /*axis*/) { return transform_lines<Interpolate>; });
}

void winograd_evaluate_simd(Block<const float> from, Block<float> tile, const Triple& points, const Triple& sizes,
                            int64_t width) {
  transform(from, tile, points, sizes, points, width, [&](int axis) { return of_size<Evaluate>(sizes[axis]); });
}

void winograd_collect_simd(Block<float> tile, const Triple& points, const Triple& sizes, int64_t width) {
  transform({tile.data, tile.strides}, tile, points, points, sizes, width,
            [&](int axis) { return of_size<Collect>(sizes[axis]); });
}

void winograd_fill_simd(Block<const float> from, Block<float> tile, const Triple sizes, const Triple begin,
                        const Triple end, int64_t width) {
  for (int64_t d = 0; d < sizes[0]; ++d) {
    for (int64_t h = 0; h < sizes[1]; ++h) {
      const bool row_exists = d >= begin[0] && d < end[0] && h >= begin[1] && h < end[1];
      for (int64_t w = 0; w < sizes[2]; ++w) {
        float* to = tile.data + dot({d, h, w}, tile.strides);
        if (row_exists && w >= begin[2] && w < end[2]) {
          const float* source = from.data + dot({d - begin[0], h - begin[1], w - begin[2]}, from.strides);
          for_each_vector(width, [&](int64_t c, auto lanes) { store(lanes.load(source + c), to + c); });
        } else {
          for (int64_t c = 0; c < width; c += kLanes) store(zeros(), to + c);
        }
      }
    }
  }
}

template <int kTaps>
void pool_tile_as(Block<float> tile, const Triple window, const Triple pooled, int64_t width, Block<uint8_t> choices) {
  int64_t offsets[kTaps];
  for (int tap = 0; tap < kTaps; ++tap) offsets[tap] = dot({tap >> 2, (tap >> 1) & 1, tap & 1}, tile.strides);
  for (int64_t d = 0; d < pooled[0]; ++d) {
    for (int64_t h = 0; h < pooled[1]; ++h) {
      for (int64_t w = 0; w < pooled[2]; ++w) {
        const float* from = tile.data + dot(times({d, h, w}, window), tile.strides);
        float* to = tile.data + dot({d, h, w}, tile.strides);
        const int64_t choice = dot({d, h, w}, choices.strides);
        for_each_vector(width, [&](int64_t c, auto lanes) {
          Best best{load(from + c), splat_tap(0)};
          for (int tap = 1; tap < kTaps; ++tap) best.consider(load(from + offsets[tap] + c), splat_tap(tap));
          store(best.value, to + c);
          if (choices.data != nullptr) store_choices(lanes, best.tap, choices.data + choice + c);
        });
      }
    }
  }
}

void pool_tile_simd(Block<float> tile, const Triple& window, const Triple& pooled, int64_t width,
                    Block<uint8_t> choices) {
  const auto kernel = volume(window) == 8 ? pool_tile_as<8> : volume(window) == 4 ? pool_tile_as<4> : pool_tile_as<2>;
  kernel(tile, window, pooled, width, choices);
}

}  // namespace
}  // namespace convoy::cpu::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace convoy::cpu::kernels {

CONVOY_DISPATCH(winograd_interpolate, (Block<const float> from, Block<float> tile, const Triple& points, int64_t width),
                (from, tile, points, width))
CONVOY_DISPATCH(winograd_evaluate,
                (Block<const float> from, Block<float> tile, const Triple& points, const Triple& sizes, int64_t width),
                (from, tile, points, sizes, width))
CONVOY_DISPATCH(winograd_collect, (Block<float> tile, const Triple& points, const Triple& sizes, int64_t width),
                (tile, points, sizes, width))
CONVOY_DISPATCH(winograd_fill,
                (Block<const float> from, Block<float> tile, const Triple& sizes, const Triple& begin,
                 const Triple& end, int64_t width),
                (from, tile, sizes, begin, end, width))
CONVOY_DISPATCH(pool_tile,
                (Block<float> tile, const Triple& window, const Triple& pooled, int64_t width, Block<uint8_t> choices),
                (tile, window, pooled, width, choices))

}  // namespace convoy::cpu::kernels
#endif
