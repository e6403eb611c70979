#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/collective.h"
#include "record/metrics.h"
#include "train/metrics/average_precision.h"
#include "train/metrics/measurement.h"

namespace convoy {

struct ClassMetrics {
  std::string name;
  int64_t support = 0;  ///< How often it is the label.
  Scores scores;        ///< NaN where one is 0 / 0.
};

struct Metrics {
  Scores overall;
  std::vector<ClassMetrics> classes;
};

/// Gathers the metrics of one pass over some data, as docs/results.md defines them.
class Meter {
 public:
  /// The measurement must outlive it.
  explicit Meter(const Measurement& measurement);

  /// Of one batch.
  void add(std::span<const float> scores, std::span<const float> labels);
  /// Of all ranks' samples. Collective, and the last call.
  Metrics conclude(Collective& ranks);

 private:
  void add_class(std::span<const float> scores, float label);
  void add_pixels(std::span<const float> scores, std::span<const float> labels);
  void add_tags(std::span<const float> scores, std::span<const float> labels);
  void add_values(std::span<const float> values, std::span<const float> labels);
  void tally(int64_t predicted, int64_t label);
  bool ignores(float label) const;

  const Measurement& measurement_;
  int64_t classes_;
  // Counts are doubles, as ranks sum those: they are exact up to 2^53.
  std::vector<double> hits_;
  std::vector<double> predicted_;
  std::vector<double> support_;
  enum Total : uint8_t { kCount, kFirstHits, kTopHits, kAbsoluteError, kSquaredError, kTotals };
  std::vector<double> totals_;
  std::optional<AveragePrecision> ranking_;
  std::vector<int64_t> likeliest_;
};

}  // namespace convoy
