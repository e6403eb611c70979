#pragma once

#include <optional>

#include "backend/cpu/geometry.h"
#include "backend/cpu/kernels/rectifier.h"
#include "backend/cpu/layout.h"
#include "graph/ops/batch_norm.h"
#include "graph/ops/convolution.h"
#include "graph/ops/pooling.h"
#include "graph/ops/unary.h"

// The ops that the passes of this back end bring into a graph.

namespace convoy::cpu {

/// What a kernel does to its results while they are still in cache: see kernels::Finish.
struct Epilogue {
  /// Those after the first two are optional.
  enum Input : uint8_t { kData, kWeights, kBias, kScale, kShift, kAddend, kWitness, kPartner, kCentre, kInputs };
  enum Result : uint8_t { kY, kChoice, kMoments, kSums, kResults };

  std::optional<Rectifier> rectifier;
  std::optional<Pooling> pooling;  ///< Of the results, before all else.
};

/// The core of an op that is nothing but an epilogue. It has no weights.
struct Pointwise {
  static constexpr std::string_view kName = "Pointwise";

  Shapes infer(const InputShapes& in) const { return {in[0]}; }
};

/// A Convolution, a ConvolutionInputGradient or a Pointwise, with an epilogue.
///
/// (Epilogue::Input...) → y, the pooling's choice, ChannelMoments(y) if a bias is all that the epilogue has, and
/// GradientSums(y, partner, centre)
template <typename Core>
struct Fused {
  static constexpr std::string_view kName = Core::kName;
  Core core;
  Epilogue epilogue;

  static InputShapes core_inputs(const InputShapes& in) {
    return InputShapes({in[0], in.has(1) ? std::optional(in[1]) : std::nullopt});
  }
  Shapes infer(const InputShapes& in) const {
    Shape y = core.infer(core_inputs(in))[0];
    if (epilogue.pooling) y = epilogue.pooling->infer(InputShapes({y}))[0];
    return {y, y, {2, channels_of(y)}, {2, channels_of(y)}};
  }
  double flops(const InputShapes& in) const { return Op(core).flops(core_inputs(in)); }
};

/// A ConvolutionWeightGradient or a ConvolutionInputGradient of the PoolingGradient of a max pooling.
///
/// (pooled dy, x or w, choice) → the core's outputs
template <typename Core>
struct Pooled {
  static constexpr std::string_view kName = Core::kName;
  Core core;
  PoolingGradient pooling;

  Shapes infer(const InputShapes& in) const { return core.infer(InputShapes({pooling.input, in[1]})); }
  double flops(const InputShapes& in) const { return core.flops(InputShapes({pooling.input, in[1]})); }
  Sliding pooling_geometry(const Shape& pooled) const {
    return Sliding::of(pooling.forward.window_for(pooling.input), pooling.input, pooled);
  }
};

/// The mean and the biased variance of each channel. (x) → [2, channels]
struct ChannelMoments {
  static constexpr std::string_view kName = "ChannelMoments";

  Shapes infer(const InputShapes& in) const { return {{2, channels_of(in[0])}}; }
};

/// Σ dy and Σ dy · (x - mean) for each channel, which a BatchNormGradient then takes as a sixth input.
///
/// (dy, x, mean) → [2, channels]
struct GradientSums {
  static constexpr std::string_view kName = "GradientSums";

  Shapes infer(const InputShapes& in) const { return {{2, channels_of(in[0])}}; }
};

/// The statistics of a BatchNorm in training, over `samples` values a channel.
///
/// (moments, running mean, running variance, count or absent) → BatchNorm's outputs after y
struct BatchStatistics {
  static constexpr std::string_view kName = "BatchStatistics";
  BatchNorm norm;
  int64_t samples = 0;

  Shapes infer(const InputShapes& in) const { return {in[1], in[1], in[1], in[1], {1}}; }
};

/// A normalization as x · a + b. (mean, inverse deviation, scale or absent, shift or absent) → a, b
struct ChannelFactors {
  static constexpr std::string_view kName = "ChannelFactors";

  Shapes infer(const InputShapes& in) const { return {in[0], in[0]}; }
};

/// A Unary of x · scale + shift, by channel: a BatchNorm and its SiLU, say, with nothing stored between them.
///
/// (x, scale, shift) → y
struct NormalizedUnary {
  static constexpr std::string_view kName = "NormalizedUnary";
  Unary unary;

  Shapes infer(const InputShapes& in) const { return {in[0]}; }
};

/// The gradient g of the normalized values. (dy, x, scale, shift, mean or absent) → g, GradientSums(g, x, mean)
struct NormalizedUnaryGradient {
  static constexpr std::string_view kName = "NormalizedUnaryGradient";
  Unary unary;

  Shapes infer(const InputShapes& in) const { return {in[0], {2, channels_of(in[0])}}; }
};

}  // namespace convoy::cpu
