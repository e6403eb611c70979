#pragma once

#include "graph/net.h"

namespace convoy {

/// A test phase for a net that has only one for training: no dropout, no mirroring, and the running statistics in place
/// of the batch's. It names no sources.
Net for_inference(const Net& training);

}  // namespace convoy
