#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "graph/op.h"

namespace convoy {

/// How a gradient g and a rate r move a weight w, with Caffe's arithmetic. The histories h and v start at zero.
struct Optimizer {
  enum class Rule : uint8_t {
    sgd,       ///< h ← momentum · h + r g;  w -= h
    nesterov,  ///< h' = momentum · h + r g;  w -= (1 + momentum) h' - momentum · h;  h ← h'
    adagrad,   ///< h += g²;  w -= r g / (√h + epsilon)
    rmsprop,   ///< h ← square_decay · h + (1 - square_decay) g²;  w -= r g / (√h + epsilon)
    adadelta,  ///< With m = momentum: h ← m h + (1 - m) g²;  u = g √((v + epsilon) / (h + epsilon));
               ///< v ← m v + (1 - m) u²;  w -= r u
    adam,      ///< With m = momentum, s = square_decay, and t the iteration counted from 1: h ← m h + (1 - m) g;
               ///< v ← s v + (1 - s) g²;  w -= r √(1 - sᵗ) / (1 - mᵗ) · h / (√v + epsilon)
    adamw,     ///< PyTorch's: as adam, but with epsilon · √(1 - sᵗ), and the decay is no part of g: w -= r · its term
    lars,      ///< As sgd, where weights have a Trust that scales, and vectors have neither that nor decay
    rmsprop_warmup,  ///< With a from the Blend: v ← square_decay · v + (1 - square_decay) g²;
                     ///< h ← momentum · h + (a + (1 - a) · blend.rate / rate / (√v + epsilon)) g;  w -= r h
  };

  /// ChainerMN's passage from RMSprop to SGD. In epoch e, with x = (e - centre) / period, the share of SGD is
  /// a = ½ exp(2 x) while x < 0, and then min(½ + x, 1).
  struct Blend {
    float rate = 0;  ///< RMSprop's, which no schedule changes.
    float centre = 0;
    float period = 1;
    double epochs_per_iteration = 0;
  };

  Rule rule = Rule::sgd;
  float momentum = 0;
  float square_decay = 0;
  float epsilon = 1e-8F;
  Blend blend;

  bool is_adam() const { return rule == Rule::adam || rule == Rule::adamw; }
  int histories() const { return is_adam() || rule == Rule::adadelta || rule == Rule::rmsprop_warmup ? 2 : 1; }
};

constexpr auto names_of(Optimizer::Rule /*tag*/) {
  return std::to_array<std::string_view>(
      {"sgd", "nesterov", "adagrad", "rmsprop", "adadelta", "adam", "adamw", "lars", "rmspropwarmup"});
}

// The numbers in those formulas that follow from the iteration, and so are the host's to work out.

struct AdamFactors {
  double correction;  ///< √(1 - sᵗ) / (1 - mᵗ)
  double epsilon;
};

inline AdamFactors adam_factors(const Optimizer& optimizer, int64_t iteration) {
  const auto t = static_cast<double>(iteration + 1);
  const double root = std::sqrt(1 - std::pow(optimizer.square_decay, t));
  return {.correction = root / (1 - std::pow(optimizer.momentum, t)),
          .epsilon = optimizer.rule == Optimizer::Rule::adamw ? optimizer.epsilon * root : optimizer.epsilon};
}

inline double share_of_sgd(const Optimizer::Blend& blend, int64_t iteration) {
  const double epoch = static_cast<double>(iteration) * blend.epochs_per_iteration;
  const double x = (epoch - blend.centre) / blend.period;
  return x < 0 ? std::exp(2 * x) / 2 : std::min(0.5 + x, 1.0);
}

/// What weight decay adds to the gradient: decay · w, or decay · sign(w).
enum class Regularizer : uint8_t { l2, l1 };

constexpr auto names_of(Regularizer /*tag*/) { return std::to_array<std::string_view>({"l2", "l1"}); }

/// One step of the optimizer on one parameter, with g = gradient · clip · gradient_factor + the regularizer's term,
/// and r = rate · rate_multiplier.
///
/// (w, gradient, rate, clip or absent, h, v or absent) → w, h, v
struct Update {
  static constexpr std::string_view kName = "Update";
  enum Input : uint8_t { kWeight, kGradient, kRate, kClip, kFirstHistory, kSecondHistory };

  Optimizer optimizer;
  float rate_multiplier = 1;
  float gradient_factor = 1;
  float decay = 0;
  Regularizer regularizer = Regularizer::l2;
  bool may_skip = false;  ///< Whether a clip of zero leaves the weight and its histories as they are: see Unscale.

  Shapes infer(const InputShapes& in) const { return Shapes(1 + optimizer.histories(), in[kWeight]); }
};

/// Gives each parameter a rate of its own, for large batches. With t = coefficient · |w| / (|g| + decay · |w|), or 1 if
/// either norm is zero:
struct Trust {
  enum class Policy : uint8_t {
    none,
    scale,     ///< r · t: LARS, and LARC that scales
    clip,      ///< min(r, t): LARC that clips
    gradient,  ///< The rate stays, and g is multiplied by min(1, t), or by kBlindFactor if a norm is zero: CosmoFlow's
  };
  static constexpr float kBlindFactor = 1 / 16000.0F;

  Policy policy = Policy::none;
  float coefficient = 0;
  float decay = 0;
};

constexpr auto names_of(Trust::Policy /*tag*/) {
  return std::to_array<std::string_view>({"none", "scale", "clip", "gradient"});
}

/// One parameter's own rate or, by the policy `gradient`, its own clip; with g = gradient · clip · gradient_factor.
///
/// (w, gradient, rate, clip or absent) → a scalar
struct TrustedRate {
  static constexpr std::string_view kName = "TrustedRate";
  Trust trust;
  float gradient_factor = 1;

  Shapes infer(const InputShapes& /*in*/) const { return {Shape{}}; }
};

/// min(1, limit / the Euclidean norm of all inputs together). (gradient...) → a scalar
struct ClipFactor {
  static constexpr std::string_view kName = "ClipFactor";
  float limit = 0;

  Shapes infer(const InputShapes& /*in*/) const { return {Shape{}}; }
};

}  // namespace convoy
