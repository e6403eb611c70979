#pragma once

#include <cstdint>

#include "checkpoint/store.h"
#include "train/engine.h"

// What training has learnt. Parameters and histories are the same on all ranks; running statistics are each rank's own.

namespace convoy {

/// Puts the mean over the ranks in place of each running statistic, until the end of its scope. Collective.
class AveragedStatistics {
 public:
  explicit AveragedStatistics(Engine& engine);
  AveragedStatistics(const AveragedStatistics&) = delete;
  AveragedStatistics& operator=(const AveragedStatistics&) = delete;
  ~AveragedStatistics();

 private:
  Backend& backend_;
  TensorMap own_;
};

/// Saves a checkpoint from rank 0, in which each statistic has a first axis for the ranks. Collective.
/// Throws a RunError, and leaves the earlier checkpoints alone, if a value is not finite.
void save_state(Engine& engine, const CheckpointStore& store, int64_t iteration, const Metadata& metadata);

/// On another number of ranks than it was saved from, every rank takes the mean of the statistics.
void restore_state(Engine& engine, const Checkpoint& checkpoint);

/// What a checkpoint's tensors hold for a model of this net: no histories, and the mean of the ranks' statistics.
/// Tensors that are a model's already stay as they are.
TensorMap weights_in(TensorMap state, const Graph& net);

}  // namespace convoy
