#pragma once

#include <cstdint>

#include "graph/ops/lrn.h"

// The pointwise parts of local response normalization. With m the local mean of x², s = bias + alpha · m:
//
//     y = x · s^-beta
//     dx = u - 2 · alpha · beta · x · (the local mean of t),   where u = dy · s^-beta and t = u · x / s

namespace convoy::cpu::kernels {

/// The mean over `size` neighbouring channels. It reads, and ignores, up to size / 2 floats before `from`, and a
/// vector more than that behind it.
void mean_across_channels(const float* from, float* to, int64_t rows, int64_t channels, int64_t size);

void lrn_normalize(const Lrn& lrn, const float* x, const float* m, float* y, int64_t count);

/// u may be dy, and t may be m.
void lrn_gradient_terms(const Lrn& lrn, const float* dy, const float* x, const float* m, float* u, float* t,
                        int64_t count);

/// Turns u into dx.
void lrn_gradient_finish(const Lrn& lrn, const float* x, const float* mean_t, float* u, int64_t count);

}  // namespace convoy::cpu::kernels
