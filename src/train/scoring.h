#pragma once

#include <cstdint>
#include <optional>

#include "record/metrics.h"
#include "train/request.h"

namespace convoy {

struct ScoringResult {
  int64_t samples = 0;
  Scores scores;
};

/// Scores a trained net once on every sample, or on its first `batches` × batch at most. Collective.
ScoringResult score(const Request& request, std::optional<int64_t> batches, const Context& context);

}  // namespace convoy
