#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>

#include "record/trace.h"
#include "train/best_model.h"
#include "train/setup.h"

namespace convoy {

/// Is told how training goes. `iteration` is the number of updates made.
struct TrainingObserver {
  std::function<void()> on_start;  ///< Once the run directory exists.
  std::function<void(int64_t iteration, double loss)> on_step;
  std::function<void(int64_t iteration, const Evaluation& test)> on_test;
};

struct TrainingResult {
  double loss = 0;  ///< The mean of the last `average_loss` iterations.
  Evaluation test;  ///< Of no samples, if there is nothing to test on.
  int64_t skipped = 0;
  TimeSplit time;  ///< Of the iterations since the start or the resumption, as a mean over the ranks.
  std::filesystem::path model;
  std::optional<BestModel::Record> best;  ///< On rank 0.
};

/// Trains to the end, from the checkpoint if there is one, and writes the model. Collective.
TrainingResult train(Setup& setup, const TrainingObserver& observer);

}  // namespace convoy
