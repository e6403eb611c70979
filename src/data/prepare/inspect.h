#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "data/prepare/pass.h"

namespace convoy {

struct ColumnSummary {
  std::string kind;  ///< "image", "mask", "class", "tags" or "array".
  /// Of each axis on its own. They differ only for images, which are [channels, height, width].
  std::vector<int64_t> smallest;
  std::vector<int64_t> largest;
  float least = std::numeric_limits<float>::infinity();  ///< Not of images.
  float most = -std::numeric_limits<float>::infinity();
  /// The samples of each class or tag, or the pixels of each class in masks. Empty if there are very many classes.
  std::map<int64_t, int64_t> counts;
};

struct Inspection {
  static constexpr size_t kMaxProblems = 20;

  std::vector<ColumnSummary> columns;
  int64_t damaged = 0;
  std::vector<std::string> problems;  ///< Of the first damaged rows.
};

/// Reads every row, and decodes every image.
Inspection inspect(const Source& source, PassOptions options);

}  // namespace convoy
