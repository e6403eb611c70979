#pragma once

#include <cstdint>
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

/// Scores every set, with the running statistics averaged over the ranks meanwhile. Collective. The names of the
/// second set's scores end in "#1", and so on.
Scores evaluate_all(Engine& engine, std::span<const std::unique_ptr<Evaluator>> evaluators);

}  // namespace convoy
