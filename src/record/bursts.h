#pragma once

#include <span>
#include <vector>

#include "record/samples.h"

namespace convoy {

/// The bytes in the direction that is the link's busier one on the whole. The larger part of each reading would add the
/// two up where they come in turns, as a slow link's segments do.
double bytes_of(const Traffic& traffic, const Link& link);

/// A stretch in which a link carried far more than around it.
struct Burst {
  double begin = 0;
  double end = 0;
  double bytes = 0;
  /// The rate that it holds at its height. The spike with which a shaper lets it start does not count.
  double peak = 0;
};

/// The highest rate that a link keeps coming back to. Where its own is unknown, and this is flat, it is likely that.
double plateau_rate(const Link& link);

/// The stretches at a good part of the plateau or above, in the part of the record that has not been merged.
std::vector<Burst> find_bursts(const Link& link);

/// The same traffic in equal samples that begin at multiples of `seconds`, as a slower monitor would have seen it.
std::vector<Traffic> resample(std::span<const Traffic> traffic, double seconds);

}  // namespace convoy
