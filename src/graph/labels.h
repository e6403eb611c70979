#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace convoy {

/// An input whose elements a node takes as indices of classes or of an embedding's rows, or as the targets of tags.
struct LabelUse {
  std::string input;
  int64_t classes = 0;
  std::optional<int64_t> ignore_label;
  Origin origin;
  bool are_tags = false;

  bool ignores(float label) const { return ignore_label && label == static_cast<float>(*ignore_label); }
  /// Whether the label is ignored, or a whole number in [0, classes), or a tag's number in [0, 1].
  bool accepts(float label) const {
    constexpr float kRounding = 1.01F;  // Pixels that serve as tags are scaled by something near 1 / 255.
    if (are_tags) return ignores(label) || (label >= 0 && label <= kRounding);
    return ignores(label) || (label >= 0 && label < static_cast<float>(classes) &&
                              label == static_cast<float>(static_cast<int64_t>(label)));
  }
};

/// The value whose very elements this one holds.
ValueId source_of(const Graph& graph, ValueId value);

/// Lets the loader name the record that has a bad label, before the net meets it.
std::vector<LabelUse> label_uses(const Graph& graph);

}  // namespace convoy
