#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/collective.h"
#include "storage/scratch_file.h"

namespace convoy {

/// For each class, the precision at the score of each of its positives, averaged: scikit-learn's definition.
///
/// Only the positives' distinct scores stay in memory. All scores wait on the local disk until every rank's positives
/// are known, and are then counted between those. If there are more than `most_thresholds`, the scores lose as few of
/// their last bits as it takes. The result does not depend on how the samples are divided among the ranks.
class AveragePrecision {
 public:
  static constexpr size_t kMostThresholds = 1 << 18;
  static constexpr int64_t kMemoryBytes = int64_t{24} << 20;

  explicit AveragePrecision(int64_t classes, size_t most_thresholds = kMostThresholds)
      : classes_(classes), most_thresholds_(most_thresholds) {}

  /// A sample adds one score for each class, in their order. NaN stands for none.
  void add(float score, bool is_positive);

  /// NaN for a class without positives. Collective, and the last call.
  std::vector<double> conclude(Collective& ranks);

 private:
  struct Threshold {
    uint64_t key = 0;  ///< The class, then the score's bits in an order in which the highest comes first.
    int64_t positives = 0;
  };

  uint64_t key_of(int64_t index, float score) const;
  void merge_thresholds();
  void gather_thresholds(Collective& ranks);
  std::vector<double> count_scores() const;

  int64_t classes_;
  size_t most_thresholds_;
  int dropped_bits_ = 0;
  std::vector<Threshold> thresholds_;
  std::optional<ScratchFile> file_;
  int64_t filed_ = 0;          ///< The scores in the file.
  std::vector<float> recent_;  ///< Those that follow them.
};

}  // namespace convoy
