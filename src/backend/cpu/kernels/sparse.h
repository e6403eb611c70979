#pragma once

#include <cstdint>
#include <span>

namespace convoy::cpu::kernels {

/// The most columns that these kernels take: they all stay in registers.
inline constexpr int64_t kMaxSparseVectors = 13;

/// The weight gradient of a convolution whose outputs were max-pooled, for a block of pooled pixels:
///
///     sums[o, k] += Σ over p of dy[p, o] · windows[corners[p] + taps[choices[p, o]] + k]
///
/// Only the one output that won its pooling window has a gradient, so the others cost nothing.
struct SparseProducts {
  const float* dy = nullptr;
  const uint8_t* choices = nullptr;
  int64_t pixels = 0;
  int64_t channels = 0;
  const float* windows = nullptr;
  const int32_t* corners = nullptr;
  const int32_t* taps = nullptr;
  int64_t columns = 0;  ///< Rounded up to whole vectors.
  float* sums = nullptr;
  int64_t sums_pitch = 0;
};

void add_sparse_products(const SparseProducts& products);

/// The gradient of one pooled element, and where the weights of its output channel begin.
struct SparseTerm {
  float gradient;
  int32_t weights;
};

/// Terms that chose the same output of the convolution. Each group's follow those of the group before.
struct SparseGroup {
  int32_t terms;
  int32_t window;  ///< Where that output's window begins in dx.
};

/// For one row of a kernel: dx[window + k] += Σ over a group's terms of gradient · weights[term's weights + k], for k
/// below `columns`, rounded up to whole vectors.
void add_sparse_rows(std::span<const SparseGroup> groups, const SparseTerm* terms, const float* weights,
                     int64_t columns, float* dx);

}  // namespace convoy::cpu::kernels
