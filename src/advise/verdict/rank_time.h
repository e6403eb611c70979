#pragma once

#include "advise/verdict/hardships.h"
#include "advise/verdict/ledger.h"
#include "record/record.h"

namespace convoy {

/// One rank's time by its causes, as far as the rank alone can tell. Its waits for the others stand under `link` and
/// `jitter` for now.
struct RankTime {
  /// Of the rank's first so many windows, which must be at least one. The record must outlive it.
  RankTime(const Record& record, const RankRecord& own, size_t windows);

  /// What it does while the others may be waiting for it. Tests and checkpoints are everybody's.
  double busy() const;

  const RankRecord& rank;
  size_t first_window;  ///< One before it only warmed up, and nothing counts of it but its wait for data.
  TimeSplit time;       ///< From there on.
  Tenant tenant;
  Ledger ledger;
};

/// A step is a stall if it takes this many times as long as the median.
inline constexpr double kStallFactor = 5;

}  // namespace convoy
