#pragma once

#include "graph/net.h"

namespace convoy {

/// Whether a BatchNorm uses the batch's statistics.
bool normalizes(const Graph& net);
/// Whether one holds its statistics fixed.
bool has_frozen_statistics(const Graph& net);

/// A test phase for a net that has only one for training: no dropout, no mirroring, and the running statistics in place
/// of the batch's. It names no sources.
Net for_inference(const Net& training);

/// A forward pass that sets every running statistic, frozen or not, to that of its batch.
Graph for_calibration(const Graph& net);

}  // namespace convoy
