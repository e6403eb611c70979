#pragma once

#include <atomic>
#include <chrono>
#include <stop_token>
#include <string>

#include "core/error.h"

namespace convoy::remote {

/// A fault that may pass: a lost connection, a busy server, a NameNode that stands by.
struct Transient : RunError {
  using RunError::RunError;
};

/// $CONVOY_REMOTE_TIMEOUT: for how long a request that keeps failing is tried again.
std::chrono::duration<double> timeout();

/// The calling thread's. Once a stop is requested, its transfers and its pauses end in a RunError.
std::stop_token& cancellation();
void pause_for(std::chrono::duration<double> time);

/// Tries again after a Transient, with pauses that double. A server that has never answered, or that was given up on,
/// gets only a few seconds: its address is more likely wrong than its outage short. Errors gain the URI.
class Retrier {
 public:
  template <typename Attempt>
  auto operator()(const std::string& uri, const Attempt& attempt) {
    for (Failures failures;;) {
      try {
        return attempt();
      } catch (const Transient& error) {
        back_off(uri, error, failures);
      } catch (const RunError& error) {
        throw RunError("{}: {}", uri, error.what());
      } catch (const InputError& error) {
        throw InputError("{}: {}", uri, error.what());
      }
    }
  }

  void note_answer() { answers_ = true; }

 private:
  struct Failures {
    int count = 0;
    std::chrono::steady_clock::time_point first;
  };

  void back_off(const std::string& uri, const Transient& error, Failures& failures);

  std::atomic<bool> answers_ = false;
};

}  // namespace convoy::remote
