#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "data/dataset.h"
#include "data/loader.h"
#include "graph/averaging.h"
#include "record/metrics.h"
#include "train/engine.h"

namespace convoy {

/// Computes a net's scalar outputs as if on one batch of all the samples: each counts once, whatever the batch and the
/// number of ranks.
class Evaluator {
 public:
  /// Scores the first `most_rows` rows at most. The engine must outlive it.
  Evaluator(Engine& engine, const Net& net, Dataset dataset, int64_t most_rows, int64_t global_batch, uint64_t seed);

  /// Collective. Uses this rank's variables as they are.
  Scores evaluate();

  int64_t rows() const { return loading_.positions.size(); }
  const Dataset& dataset() const { return dataset_; }
  /// For the larger of this rank's batches.
  const Graph& graph() const { return graph_; }

 private:
  Engine& engine_;
  Dataset dataset_;
  LoaderOptions loading_;
  Graph graph_;
  std::vector<std::pair<std::string, Averaging::Kind>> scores_;
  /// By batch size, of which there are two at most: the full one and the last. A plan's outputs are the scores, then
  /// the counts of those that are averaged by one.
  std::map<int64_t, std::unique_ptr<Plan>> plans_;
};

/// Whether the graph has an output that an Evaluator scores.
bool has_scores(const Graph& graph);

}  // namespace convoy
