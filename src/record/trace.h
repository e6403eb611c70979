#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace convoy {

/// What a rank's main thread is doing. The first five make up a step.
enum class Activity : uint8_t { input, compute, peers, transfer, update, test, checkpoint, other };

constexpr auto names_of(Activity /*tag*/) {
  return std::to_array<std::string_view>(
      {"input", "compute", "peers", "transfer", "update", "test", "checkpoint", "other"});
}

/// Where the time of some consecutive iterations went.
struct TimeSplit {
  static constexpr size_t kStepActivities = 5;

  int64_t iterations = 0;
  std::array<double, names_of(Activity{}).size()> seconds{};  ///< By activity.
  double slowest_step = 0;                                    ///< A mean would hide stalls.

  double operator[](Activity activity) const { return seconds[static_cast<size_t>(activity)]; }
  double step_seconds() const;
  TimeSplit& operator+=(const TimeSplit& later);
};

/// One rank's record of its time. It is always on: an activity costs two readings of the clock, and the size is bounded
/// because neighbouring windows of iterations merge as the run grows. For one thread.
class Trace {
 public:
  static constexpr int kVersion = 1;
  static constexpr size_t kMaxWindows = 512;

  /// Calls `body` and charges its time to an activity, but for what calls inside it charge to others.
  template <typename Body>
  decltype(auto) time(Activity activity, Body&& body) {
    const Span span(*this, activity);
    return std::forward<Body>(body)();
  }
  /// Charges to one activity some time of this iteration that was charged to another.
  void recharge(Activity from, Activity to, double seconds);
  /// Closes an iteration, and returns the seconds of its step.
  double end_iteration();

  /// All the time so far.
  TimeSplit total() const;
  /// The content of a trace file, for a rank whose first iteration was this one.
  std::string to_json(int rank, const std::string& host, int64_t first_iteration) const;

 private:
  using Clock = std::chrono::steady_clock;

  class Span {
   public:
    Span(Trace& trace, Activity activity) : trace_(trace), outer_(trace.switch_to(activity)) {}
    Span(const Span&) = delete;
    Span& operator=(const Span&) = delete;
    ~Span() { trace_.switch_to(outer_); }

   private:
    Trace& trace_;
    Activity outer_;
  };

  /// Returns the activity that it ends.
  Activity switch_to(Activity activity);

  Activity activity_ = Activity::other;
  Clock::time_point since_ = Clock::now();
  TimeSplit open_;  ///< Since the last iteration ended.
  std::vector<TimeSplit> windows_;
  int64_t window_length_ = 1;
};

}  // namespace convoy
