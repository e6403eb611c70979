#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "backend/cpu/pages.h"
#include "graph/graph.h"

namespace convoy::cpu {

/// The variables of a back end. They are row-major whatever kernels use them, so that gradients can be summed between
/// ranks whose CPUs or batches differ, and they never move.
class VariableStore {
 public:
  struct Entry {
    Shape shape;
    std::span<float> values;
  };

  /// Makes room for the graph's variables that are new. Gradients lie together, in the order in which the graph
  /// declares them.
  void add(const Graph& graph);

  const Entry& at(const std::string& name) const;

  /// The stretch of memory that holds all of the graph's gradients.
  std::span<float> gradients(const Graph& graph) const;

 private:
  void add_block(std::vector<const Variable*> variables);

  std::vector<Pages> blocks_;
  std::map<std::string, Entry> entries_;
};

}  // namespace convoy::cpu
