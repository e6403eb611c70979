#pragma once

#include <algorithm>
#include <cstdint>

#include "core/range.h"

namespace convoy::cpu {

/// How a step's items, which cost about the same, fall into tasks. Each worker has a contiguous share, cut into the
/// same number of tasks. It is fixed when the plan is made, so sums that are kept by task repeat bit for bit.
class Division {
 public:
  static constexpr int64_t kTasksPerWorker = 16;

  /// One task, for the calling thread.
  Division() = default;
  /// Tasks have at least `grain` items, where there are that many.
  Division(int64_t items, int64_t grain, int threads, int64_t most_per_worker = kTasksPerWorker)
      : items_(items),
        workers_(std::clamp<int64_t>(items / std::max<int64_t>(grain, 1), 1, threads)),
        tasks_per_worker_(std::clamp<int64_t>(items / workers_ / std::max<int64_t>(grain, 1), 1, most_per_worker)) {}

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
  int64_t items_ = 1;
  int64_t workers_ = 1;
  int64_t tasks_per_worker_ = 1;
};

}  // namespace convoy::cpu
