#pragma once

#include <cstdint>
#include <vector>

#include "core/collective.h"

namespace convoy {

struct SumTiming {
  int64_t bytes = 0;   ///< As fp32, whatever the compression.
  double seconds = 0;  ///< The median.
  /// 2 (n − 1) / n · bytes / seconds on n ranks: the least that each must send, as NCCL counts it.
  double bus_gbps = 0;
};

/// Times sums of 4 bytes to 64 MiB, made as those of gradients are, and checks their results. On a link so slow that
/// one takes over a second, the larger ones are left out. Collective. Throws an InputError if there is only one rank.
std::vector<SumTiming> benchmark_sums(Collective& ranks, Compression compression);

}  // namespace convoy
