#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "train/request.h"

namespace convoy {

struct PredictionResult {
  int64_t samples = 0;
  int64_t skipped = 0;
  int64_t global_batch = 0;
  double seconds = 0;  ///< From the first sample read until the file is in place.
  std::filesystem::path output;
  std::vector<std::string> columns;  ///< On rank 0.
};

/// Runs a trained net once on every sample. The ranks share each batch, and rank 0 writes the results in the data's
/// order while the next batch is computed. Collective.
PredictionResult predict(const Request& request, const Context& context,
                         const std::function<void(int64_t done, int64_t total)>& on_progress);

}  // namespace convoy
