#pragma once

#include <cstdint>
#include <span>

namespace convoy::cpu::kernels {

struct Term {
  int64_t offset = 0;
  float weight = 1;
};

/// Weighted sums of runs of `width` floats: y[j · width + i] = Σ o.weight · t.weight · x[o.offset + t.offset + i], over
/// all `outer` terms o, and the taps t from starts[j] up to starts[j + 1]. A sum of nothing is `fill`.
struct Mix {
  const float* x = nullptr;
  float* y = nullptr;
  std::span<const Term> outer;
  const Term* taps = nullptr;
  const int64_t* starts = nullptr;
  int64_t runs = 0;
  int64_t width = 0;
  float fill = 0;
};

void mix(const Mix& sums);

}  // namespace convoy::cpu::kernels
