#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "comm/gradient_sum.h"
#include "data/loader.h"
#include "graph/recipe.h"
#include "record/metrics.h"
#include "train/engine.h"

namespace convoy {

/// What an iteration measured before its update: means over all its samples, on all ranks.
struct StepResult {
  double loss = 0;
  Scores outputs;
};

/// One iteration of synchronous data-parallel training, for `train` and `bench` alike.
class Stepper {
 public:
  using NextBatch = std::function<const Batch&()>;

  /// `net` is built for this rank's share of the global batch. It and the engine must outlive the stepper.
  Stepper(Engine& engine, const Graph& net, const Recipe& recipe, int64_t global_batch, uint64_t seed,
          Compression compression = Compression::none);

  /// Collective. If the loss is not finite, every rank throws the same DivergedError before the update.
  /// `riders` are summed over the ranks along with the loss, which spares them a meeting of their own.
  StepResult step(const NextBatch& next_batch, int64_t iteration, float rate, std::span<double> riders = {});
  /// The same work on one batch, with each op timed, but without the sum of the gradients over the ranks.
  std::vector<OpProfile> profile(const Batch& batch, int64_t iteration, float rate);

 private:
  template <typename Wait>
  void await_ranks(const Wait& wait);
  void record_loading(const Batch& batch);
  void record_buckets();
  void record_device();
  void add_outputs(const Plan& plan, StepResult& result, std::span<double> riders);

  Engine& engine_;
  const Graph& net_;
  int64_t accumulation_;
  uint64_t seed_;
  Scores outputs_;                     ///< With zero values.
  std::unique_ptr<Plan> first_batch_;  ///< Sets the gradients.
  std::unique_ptr<Plan> later_batch_;  ///< Adds to them, if there is accumulation.
  std::unique_ptr<Plan> update_;
  std::unique_ptr<GradientSum> sum_;
};

/// This rank's part of a global batch. Throws an InputError if some rank would have none.
int64_t local_batch(int64_t global_batch, const Collective& ranks);

}  // namespace convoy
