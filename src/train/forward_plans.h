#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>

#include "data/loader.h"
#include "train/engine.h"

namespace convoy {

/// One pass over the first `rows` rows of some data, in their order, with this rank's share of each global batch.
LoaderOptions one_pass(Engine& engine, int64_t rows, int64_t global_batch, uint64_t seed);

/// The samples in this rank's full batches; or one if it never has any, so that all ranks have the same variables.
int64_t full_batch(const LoaderOptions& pass);

/// A forward pass, with a plan for each size of batch, so that none is padded.
class ForwardPlans {
 public:
  using Build = std::function<Graph(int64_t batch)>;

  /// Compiles for the full batch and the last. The engine must outlive it.
  ForwardPlans(Engine& engine, Build build, const LoaderOptions& pass);

  /// Takes a batch that is not empty. The plan holds the outputs until the next call.
  const Plan& run(const Batch& batch);

 private:
  Engine& engine_;
  Build build_;
  uint64_t seed_;
  std::map<int64_t, std::unique_ptr<Plan>> plans_;
  /// For the latest other size, which only skipped samples bring about.
  std::pair<int64_t, std::unique_ptr<Plan>> spare_;
};

}  // namespace convoy
