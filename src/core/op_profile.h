#pragma once

#include <algorithm>
#include <string>

namespace convoy {

/// The cost of one op of a plan, after fusion.
struct OpProfile {
  std::string layer;
  std::string op;
  std::string kernel;
  double flops = 0;  ///< Of the plain algorithm, which a kernel may undercut.
  double bytes = 0;  ///< Of its inputs and outputs.
  double seconds = 0;
};

/// The most that a device does in a second. No op of the plain algorithm is faster than both limits allow.
struct Roofline {
  double flops = 0;
  double bytes = 0;
};

/// How long the op would take at the tighter of the two limits.
inline double roofline_seconds(const OpProfile& op, const Roofline& roofline) {
  return std::max(op.flops / roofline.flops, op.bytes / roofline.bytes);
}

}  // namespace convoy
