#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "run/run_control.h"
#include "train/best_model.h"
#include "train/setup.h"

namespace convoy {

/// Is told how training goes. `iteration` is the number of updates made.
struct TrainingObserver {
  std::function<void()> on_start;  ///< Once the run directory exists.
  std::function<void(int64_t iteration, double loss)> on_step;
  std::function<void(int64_t iteration, const Evaluation& test)> on_test;
};

struct TrainingResult : RunOutcome {
  double loss = 0;  ///< The mean of the last `average_loss` iterations.
  Evaluation test;  ///< The last; of no samples if there was none.
  int64_t skipped = 0;
  std::optional<BestModel::Record> best;  ///< On rank 0.
};

/// Trains from the checkpoint if there is one, until the end, where it writes the model, or until a signal or the time
/// limit stops it. Collective.
TrainingResult train(Setup& setup, const TrainingObserver& observer);

}  // namespace convoy
