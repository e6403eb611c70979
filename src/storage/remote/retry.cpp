#include "storage/remote/retry.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "core/environment.h"
#include "core/sleep.h"
#include "core/words.h"

namespace convoy::remote {
namespace {

using Seconds = std::chrono::duration<double>;

constexpr Seconds kDefaultTimeout{120};
constexpr Seconds kFirstContact{4};
constexpr Seconds kFirstPause{0.02};
constexpr Seconds kLongestPause{5};
constexpr int kFewestAttempts = 4;  // So that each NameNode has its turn.

}  // namespace

Seconds timeout() {
  const std::string text = environment::variable("CONVOY_REMOTE_TIMEOUT");
  if (text.empty()) return kDefaultTimeout;
  const double seconds = as_number<double>(text).value_or(0);
  if (seconds > 0 && seconds <= 1e6) return Seconds(seconds);
  throw InputError("CONVOY_REMOTE_TIMEOUT is {:?}, but must be a number of seconds above 0 and up to 1000000", text);
}

std::stop_token& cancellation() {
  thread_local std::stop_token token;
  return token;
}

void pause_for(Seconds time) {
  if (!sleep_unless_stopped(cancellation(), time)) throw RunError("the transfer was cancelled");
}

void Retrier::back_off(const std::string& uri, const Transient& error, Failures& failures) {
  const auto now = std::chrono::steady_clock::now();
  if (failures.count++ == 0) failures.first = now;
  const Seconds spent = now - failures.first;
  const Seconds left = (answers_ ? timeout() : std::min(timeout(), kFirstContact)) - spent;
  if (left <= Seconds(0) && failures.count >= kFewestAttempts) {
    answers_ = false;
    throw RunError("{}: gave up after {} attempts in {:.0f} s: {}", uri, failures.count, spent.count(), error.what());
  }
  // Ranks that failed together should not come back together.
  std::random_device random;
  const double jitter = std::uniform_real_distribution(0.5, 1.0)(random);
  const Seconds doubled = kFirstPause * std::exp2(std::min(failures.count - 1, 20));
  pause_for(std::min({doubled, kLongestPause, std::max(left, kFirstPause)}) * jitter);
}

}  // namespace convoy::remote
