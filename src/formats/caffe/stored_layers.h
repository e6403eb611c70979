#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace convoy::caffe {

/// Hands out names: the second "conv" becomes "conv#2".
class DistinctNames {
 public:
  std::string take(const std::string& name);

 private:
  std::set<std::string> taken_;
  std::map<std::string, int> repeats_;
};

/// A layer of a .caffemodel file, in terms of a graph.
struct StoredLayer {
  std::string name;
  std::string type;
  int64_t node = 0;  ///< Its index, after fold_layers().
  /// In Caffe's order. Null stands for the count of a BatchNorm that keeps plain averages, and so has none.
  std::vector<const Variable*> blobs;
};

/// A layer for each node that reads variables, after fold_layers(); and after a BatchNorm that also scales or shifts,
/// one for that.
std::vector<StoredLayer> stored_layers(const Graph& graph);

}  // namespace convoy::caffe
