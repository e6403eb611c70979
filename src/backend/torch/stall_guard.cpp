#include "backend/torch/stall_guard.h"

#include <c10/util/Exception.h>

#include <chrono>
#include <utility>

#include "core/error.h"

namespace convoy::aten {

StallGuard::StallGuard(const Stream& stream, double timeout, std::function<std::string()> fault,
                       std::function<void()> give_up)
    : stream_(stream),
      give_up_(std::move(give_up)),
      thread_([this, timeout, fault = std::move(fault)](const std::stop_token& stop) { run(stop, timeout, fault); }) {}

Mark StallGuard::watch(const std::function<Mark()>& queue) {
  const std::scoped_lock queueing(queueing_);
  check();
  Mark mark = queue();
  const std::scoped_lock lock(mutex_);
  unfinished_.push_back(mark);
  return mark;
}

void StallGuard::check() const {
  const std::scoped_lock lock(mutex_);
  if (!cause_.empty()) throw RunError("a sum between GPUs was given up: {}", cause_);
}

void StallGuard::drain(const Mark& mark) noexcept {
  try {
    mark.wait();
  } catch (const c10::Error&) {  // NOLINT(bugprone-empty-catch): the device has failed, which its next use reports.
  }
}

bool StallGuard::finish() noexcept {
  thread_ = {};
  if (!cause_.empty()) return false;
  forget_ended();
  if (!unfinished_.empty()) give_up_();
  return unfinished_.empty();
}

bool StallGuard::forget_ended() {
  const std::scoped_lock lock(mutex_);
  const size_t before = unfinished_.size();
  try {
    stream_.select_device();
    while (!unfinished_.empty() && unfinished_.front().has_passed()) unfinished_.pop_front();
  } catch (const c10::Error&) {  // NOLINT(bugprone-empty-catch): as in drain().
  }
  return unfinished_.size() < before || unfinished_.empty();
}

void StallGuard::run(const std::stop_token& stop, double timeout, const std::function<std::string()>& fault) {
  // Time is counted in naps, so a job that is suspended as a whole does not stall.
  constexpr std::chrono::duration<double> kNap(0.05);
  std::string cause;
  for (double stalled = 0; cause.empty();) {
    if (stop.stop_requested()) return;
    std::this_thread::sleep_for(kNap);
    stalled = forget_ended() ? 0 : stalled + kNap.count();
    // The heartbeats have the same timeout, and can name a rank. They get the first word.
    cause =
        stalled > 1.5 * timeout ? fmt::format("it stood still for {:.0f} s, though all ranks live", stalled) : fault();
  }
  {
    const std::scoped_lock lock(mutex_);
    cause_ = cause;
  }
  // A call that does not return in this time is one that is blocked, and only giving up frees it.
  const std::unique_lock queueing(queueing_, std::chrono::seconds(1));
  give_up_();
}

}  // namespace convoy::aten
