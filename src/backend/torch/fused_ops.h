#pragma once

#include <cstdint>
#include <optional>

#include "graph/op.h"
#include "graph/ops/batch_norm.h"

// The ops that passes.h adds. On a GPU, what lies between two convolutions is bound by memory, so each of these stands
// for as much of it as one pass over the tensors can do.

namespace convoy::aten {

/// x in the precision and the layout in which convolutions or products read it, made once for all that do. (x) → x
struct Operand {
  static constexpr std::string_view kName = "Operand";
  bool channels_last = false;

  Shapes infer(const InputShapes& in) const { return {in[0]}; }
};

/// A BatchNorm in training, without its y. (x, mean, variance, count or absent) → its other results
struct BatchStatistics {
  static constexpr std::string_view kName = "BatchStatistics";
  BatchNorm norm;

  Shapes infer(const InputShapes& in) const { return {in[1], in[1], in[1], in[1], {1}}; }
};

/// z where low < z < high. Otherwise high, or low + slope · z.
struct Rectifier {
  float slope = 0;
  float low = 0;
  float high = 0;
};

/// y = the rectifier of (x - mean) · inverse · scale + shift + addend, where all but x may be absent. The mask tells
/// where the rectifier passed its input on, in a form that only the Kernels know.
struct Channelwise {
  static constexpr std::string_view kName = "Channelwise";
  enum Input : uint8_t { kX, kMean, kInverse, kScale, kShift, kAddend, kInputs };
  enum Result : uint8_t { kY, kMask };
  std::optional<Rectifier> rectifier;

  Shapes infer(const InputShapes& in) const { return {in[kX], in[kX]}; }
};

/// The first half of a Channelwise's gradient. dz = dy + more, times `slope` outside the mask; and for each channel,
/// dshift = Σ dz and dscale = Σ dz · (x - mean) · inverse. All but dy may be absent.
struct ChannelSums {
  static constexpr std::string_view kName = "ChannelSums";
  enum Input : uint8_t { kDy, kMore, kMask, kX, kMean, kInverse, kInputs };
  enum Result : uint8_t { kShift, kScale, kDz };
  float slope = 0;

  Shapes infer(const InputShapes& in) const {
    const Shape vector{channels_of(in[kDy])};
    return {vector, vector, in[kDy]};
  }
};

/// The second half, for a BatchNorm of m values a channel. Its inputs begin as those of ChannelSums do, and give the
/// same dz. dx = scale · inverse · (dz - dshift / m - (x - mean) · inverse · dscale / m), or only dz in the bracket if
/// the statistics are stored ones.
struct NormalizedGradient {
  static constexpr std::string_view kName = "NormalizedGradient";
  enum Input : uint8_t { kScale = ChannelSums::kInputs, kShiftSums, kScaleSums };
  BatchNormGradient norm;
  float slope = 0;

  Shapes infer(const InputShapes& in) const { return {in[0]}; }
};

}  // namespace convoy::aten
