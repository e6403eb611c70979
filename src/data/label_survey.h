#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "data/source.h"

namespace convoy {

/// What a column of labels holds.
struct LabelSurvey {
  static constexpr size_t kMaxCounted = 1 << 20;

  int64_t rows = 0;    ///< How many were read.
  int64_t values = 0;  ///< In those.
  /// How often each label comes that is a whole number.
  std::map<int64_t, int64_t> counts;
  float least = 0;
  float most = 0;
  /// The mean at each index of an array's first axis.
  std::vector<double> means;
};

/// Reads all rows of a data set as large as MNIST, and of a larger one as many as take about a second, evenly spread.
/// The result depends on the data alone. Rows that cannot be read are left for training to name. For data in shares
/// it is collective, and each rank reads so many of its own.
LabelSurvey survey_labels(const Source& source, size_t column);

}  // namespace convoy
