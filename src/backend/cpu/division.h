#pragma once

#include <algorithm>
#include <cstdint>

#include "core/range.h"
#include "core/shape.h"

namespace convoy::cpu {

/// Work is estimated in multiplications at the CPU's peak. These are the prices of moving a float through a kernel
/// within the caches, and to memory and back.
inline constexpr int64_t kCachedFloatCost = 5;
inline constexpr int64_t kStreamedFloatCost = 32;

/// For items that count through the rows of a matrix: calls visit(row, columns) for each row that they touch.
void for_each_row(Range items, int64_t width, auto&& visit) {
  for (int64_t row = items.begin / width; row * width < items.end; ++row) {
    visit(row, Range{std::max<int64_t>(items.begin - row * width, 0), std::min(items.end - row * width, width)});
  }
}

/// Calls visit(block) for the fewest blocks of at most `most` items, all of about one size.
void for_each_block(Range items, int64_t most, auto&& visit) {
  if (items.size() <= 0) return;
  const int64_t size = ceil_div(items.size(), ceil_div(items.size(), most));
  for (int64_t first = items.begin; first < items.end; first += size)
    visit(Range{first, std::min(first + size, items.end)});
}

/// How a step's items, which cost about the same, fall into tasks. Each worker has a contiguous share, cut into the
/// same number of tasks. It is fixed when the plan is made, so sums that are kept by task repeat bit for bit.
class Division {
 public:
  struct Limits {
    int64_t grain = 1;  ///< The fewest items in a task, where there are that many.
    int64_t tasks_per_worker = 16;
  };

  /// One task, for the calling thread.
  Division() = default;
  Division(int64_t items, int64_t item_cost, int threads, Limits limits) : items_(items), item_cost_(item_cost) {
    const int64_t grain = std::max(limits.grain, ceil_div(kLeastTaskCost, std::max<int64_t>(item_cost, 1)));
    workers_ = std::clamp<int64_t>(items / grain, 1, threads);
    tasks_per_worker_ = std::clamp<int64_t>(items / workers_ / grain, 1, limits.tasks_per_worker);
  }

  int64_t item_cost() const { return item_cost_; }
  int workers() const { return static_cast<int>(workers_); }
  int64_t tasks_per_worker() const { return tasks_per_worker_; }
  int64_t tasks() const { return workers_ * tasks_per_worker_; }

  Range items_of_worker(int64_t worker) const { return share_of(items_, worker, workers_); }
  Range items_of_task(int64_t task) const {
    const Range share = items_of_worker(task / tasks_per_worker_);
    const Range part = share_of(share.size(), task % tasks_per_worker_, tasks_per_worker_);
    return {share.begin + part.begin, share.begin + part.end};
  }

 private:
  /// About a microsecond: anything less is not worth another thread's attention.
  static constexpr int64_t kLeastTaskCost = 50'000;

  int64_t items_ = 1;
  int64_t item_cost_ = 0;
  int64_t workers_ = 1;
  int64_t tasks_per_worker_ = 1;
};

}  // namespace convoy::cpu
