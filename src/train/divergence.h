#pragma once

#include "train/engine.h"

namespace convoy {

/// Repeats the forward pass of a run whose loss was not finite, and throws a DivergedError that names the first layer
/// whose output is not finite on any rank. Collective. It moves the running statistics, so training cannot go on.
[[noreturn]] void report_divergence(Engine& engine, const Graph& net, const Run& run, double loss);

}  // namespace convoy
