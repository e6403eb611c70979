#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "train/evaluator.h"
#include "train/problem.h"

namespace convoy {

/// A net to score during training, and its samples.
struct TestSet {
  Net net;
  std::string replacement;  ///< For the net's own sources, unless empty.
  int64_t most_rows = LoaderOptions::kEndless;
};

/// The net's test phase or, with a notice if it has none that works, what for_inference() makes of `training`.
Net inference_net(const Problem& problem, const Net& training, const Notify& notify);

/// With --val, all of that. Else the solver's test nets, each on the first test_iter × batch rows of its own source;
/// or, without a solver, all of the net's own test source if it has one.
std::vector<TestSet> test_sets(const Request& request, const Problem& problem, const Net& training,
                               const Notify& notify);

/// Scores every set. Collective. The names of the second set's outputs and metrics end in "#1", and so on; the samples
/// and the classes are the first set's.
Evaluation evaluate_all(std::span<const std::unique_ptr<Evaluator>> evaluators, SkipList& skips,
                        const std::function<void()>& before_batch);

}  // namespace convoy
