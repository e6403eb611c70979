#include "backend/cpu/kernels/sparse.h"

#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/kernels/sparse.cpp"
#include <hwy/foreach_target.h>

#include "backend/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace convoy::cpu::kernels::HWY_NAMESPACE {
namespace {

template <int kVectors>
HWY_NOINLINE void add_sparse_products_as(const SparseProducts s) {
  float* row = s.sums;
  for (int64_t o = 0; o < s.channels; ++o, row += s.sums_pitch) {
    Vector sums[kVectors];
    HWY_UNROLL(16)
    for (int j = 0; j < kVectors; ++j) sums[j] = zeros();
    for (int64_t p = 0, at = o; p < s.pixels; ++p, at += s.channels) {
      const float* window = s.windows + (s.corners[p] + s.taps[s.choices[at]]);
      const Vector gradient = splat(s.dy[at]);
      HWY_UNROLL(16)
      for (int j = 0; j < kVectors; ++j) sums[j] = hn::MulAdd(gradient, load(window + j * kLanes), sums[j]);
    }
    HWY_UNROLL(16)
    for (int j = 0; j < kVectors; ++j) store(sums[j] + load(row + j * kLanes), row + j * kLanes);
  }
}

template <int kVectors>
HWY_NOINLINE void add_sparse_rows_as(std::span<const SparseGroup> groups, const SparseTerm* term, const float* weights,
                                     float* dx) {
  for (const SparseGroup group : groups) {
    Vector sums[kVectors];
    HWY_UNROLL(16)
    for (int j = 0; j < kVectors; ++j) sums[j] = zeros();
    for (const SparseTerm* end = term + group.terms; term < end; ++term) {
      const float* row = weights + term->weights;
      const Vector gradient = splat(term->gradient);
      HWY_UNROLL(16)
      for (int j = 0; j < kVectors; ++j) sums[j] = hn::MulAdd(gradient, load(row + j * kLanes), sums[j]);
    }
    float* window = dx + group.window;
    HWY_UNROLL(16)
    for (int j = 0; j < kVectors; ++j) store(sums[j] + load(window + j * kLanes), window + j * kLanes);
  }
}

/// Calls body(n as a constant), for the n vectors that hold `columns`.
void with_vectors(int64_t columns, const auto& body) {
  [&]<int... kIndex>(std::integer_sequence<int, kIndex...>) {
    (void)(((columns - 1) / kLanes == kIndex && (body(std::integral_constant<int, kIndex + 1>()), true)) || ...);
  }(std::make_integer_sequence<int, kMaxSparseVectors>());
}

void add_sparse_products_simd(const SparseProducts& products) {
  with_vectors(products.columns, [&](auto n) { add_sparse_products_as<n()>(products); });
}

void add_sparse_rows_simd(std::span<const SparseGroup> groups, const SparseTerm* terms, const float* weights,
                          int64_t columns, float* dx) {
  with_vectors(columns, [&](auto n) { add_sparse_rows_as<n()>(groups, terms, weights, dx); });
}

}  // namespace
}  // namespace convoy::cpu::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace convoy::cpu::kernels {

CONVOY_DISPATCH(add_sparse_products, (const SparseProducts& products), (products))
CONVOY_DISPATCH(add_sparse_rows,
                (std::span<const SparseGroup> groups, const SparseTerm* terms, const float* weights, int64_t columns,
                 float* dx),
                (groups, terms, weights, columns, dx))

}  // namespace convoy::cpu::kernels
#endif
