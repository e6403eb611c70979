#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "backend/backend.h"
#include "core/collective.h"
#include "core/error.h"
#include "graph/graph.h"

namespace convoy {

/// The mean of an output that is no scalar, flattened. It is over the samples if the output has a row for each; else,
/// as for the accuracy of each class, over the batches, each weighted by its samples.
struct ArrayMean {
  std::string name;
  std::vector<double> values;
};

/// Takes those means over the runs of a scoring graph, whose last outputs they are.
class ArrayMeans {
 public:
  static constexpr int64_t kMaxValues = 1 << 16;

  ArrayMeans() = default;
  /// Takes the net for two sizes of batch. Tells of outputs that are left out.
  ArrayMeans(const Graph& small, const Graph& large, const Notify& notify);

  void add_outputs(const Graph& net, std::vector<Output>& outputs) const;
  /// `first` is the index of the first of those among the plan's.
  void add(const Plan& plan, size_t first, int64_t samples);
  /// Collective. `samples` are those of all ranks.
  std::vector<ArrayMean> conclude(Collective& ranks, double samples) &&;

 private:
  std::vector<size_t> places_;  ///< Among the net's outputs.
  std::vector<ArrayMean> totals_;
};

}  // namespace convoy
