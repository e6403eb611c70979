#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>

#include "als/evaluator.h"
#include "als/hyperparameters.h"
#include "als/request.h"
#include "run/context.h"
#include "run/run_control.h"

namespace convoy::als {

/// A run, as it is known once the ratings are read.
struct Outline {
  Hyperparameters hyperparameters;
  int64_t iterations = 0;
  int64_t first_iteration = 0;  ///< Of the checkpoint that it resumes from, or zero.
  int64_t users = 0;
  int64_t items = 0;
  int64_t ratings = 0;
  int64_t memory_bytes = 0;  ///< Of a rank's ratings and factors.
  double read_seconds = 0;   ///< From the start of the process to the first iteration.
  std::filesystem::path out;
};

/// Is told how training goes. `iteration` is the number made.
struct Observer {
  std::function<void(const Outline& outline)> on_start;
  std::function<void(int64_t iteration, double loss)> on_step;
  std::function<void(int64_t iteration, const Evaluation& test)> on_test;
};

struct Trained : RunOutcome {
  Outline outline;
  double loss = 0;                 ///< What ALS minimizes, regularization included, divided by the number of ratings.
  std::optional<Evaluation> test;  ///< The last.
};

/// Trains from the checkpoint if there is one, until the end, where it writes the model, or until a signal or the time
/// limit stops it. Collective.
Trained train(const Request& request, const Context& context, const Observer& observer);

}  // namespace convoy::als
