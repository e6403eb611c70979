#include "record/trace.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>
#include <utility>

namespace convoy {
namespace {

using Json = nlohmann::ordered_json;

double to_microsecond(double seconds) { return std::round(seconds * 1e6) / 1e6; }

Json describe(const TimeSplit& split, int64_t first_iteration) {
  Json seconds;
  for (size_t i = 0; i < split.seconds.size(); ++i) seconds[names_of(Activity{})[i]] = to_microsecond(split.seconds[i]);
  return {{"first_iteration", first_iteration},
          {"iterations", split.iterations},
          {"seconds", seconds},
          {"slowest_step", to_microsecond(split.slowest_step)}};
}

}  // namespace

double TimeSplit::step_seconds() const {
  return std::accumulate(seconds.begin(), seconds.begin() + kStepActivities, 0.0);
}

TimeSplit& TimeSplit::operator+=(const TimeSplit& later) {
  iterations += later.iterations;
  for (size_t i = 0; i < seconds.size(); ++i) seconds[i] += later.seconds[i];
  slowest_step = std::max(slowest_step, later.slowest_step);
  return *this;
}

Activity Trace::switch_to(Activity activity) {
  const Clock::time_point now = Clock::now();
  open_.seconds[static_cast<size_t>(activity_)] += std::chrono::duration<double>(now - since_).count();
  since_ = now;
  return std::exchange(activity_, activity);
}

void Trace::recharge(Activity from, Activity to, double seconds) {
  seconds = std::min(seconds, open_[from]);
  open_.seconds[static_cast<size_t>(from)] -= seconds;
  open_.seconds[static_cast<size_t>(to)] += seconds;
}

double Trace::end_iteration() {
  switch_to(activity_);
  TimeSplit iteration = std::exchange(open_, {});
  iteration.iterations = 1;
  iteration.slowest_step = iteration.step_seconds();

  if (windows_.size() == kMaxWindows && windows_.back().iterations == window_length_) {
    for (size_t i = 0; i < kMaxWindows / 2; ++i) windows_[i] = windows_[2 * i] += windows_[2 * i + 1];
    windows_.resize(kMaxWindows / 2);
    window_length_ *= 2;
  }
  if (windows_.empty() || windows_.back().iterations == window_length_) windows_.emplace_back();
  windows_.back() += iteration;
  return iteration.slowest_step;
}

TimeSplit Trace::total() const {
  TimeSplit total = open_;
  for (const TimeSplit& window : windows_) total += window;
  return total;
}

std::string Trace::to_json(int rank, const std::string& host, int64_t first_iteration) const {
  Json trace = {{"version", kVersion},
                {"rank", rank},
                {"host", host},
                {"total", describe(total(), first_iteration)},
                {"windows", Json::array()}};
  for (const TimeSplit& window : windows_) {
    trace["windows"].push_back(describe(window, first_iteration));
    first_iteration += window.iterations;
  }
  return trace.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace convoy
