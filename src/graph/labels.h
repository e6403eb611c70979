#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace convoy {

/// An input whose elements a node takes as indices of classes, or of the rows of an embedding.
struct LabelUse {
  std::string input;
  int64_t classes = 0;
  std::optional<int64_t> ignore_label;
  Origin origin;

  bool ignores(float label) const { return ignore_label && label == static_cast<float>(*ignore_label); }
  /// Whether the label is ignored, or a whole number in [0, classes).
  bool accepts(float label) const {
    return ignores(label) || (label >= 0 && label < static_cast<float>(classes) &&
                              label == static_cast<float>(static_cast<int64_t>(label)));
  }
};

/// Lets the loader name the record that has a bad label, before the net meets it.
std::vector<LabelUse> label_uses(const Graph& graph);

}  // namespace convoy
