#pragma once

#include <cstdint>
#include <optional>

#include "train/evaluator.h"
#include "train/request.h"

namespace convoy {

struct ScoringResult {
  Evaluation evaluation;
  int64_t skipped = 0;
};

/// Scores a trained net once on every sample, or on its first `batches` × batch at most. Collective.
ScoringResult score(const Request& request, std::optional<int64_t> batches, const Context& context);

}  // namespace convoy
