#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>

#include "run/context.h"

namespace convoy {

enum class StopReason : uint8_t { signal, time_limit };

constexpr auto names_of(StopReason /*tag*/) { return std::to_array<std::string_view>({"signal", "time-limit"}); }

/// Where a run stopped early, with a checkpoint unless it has made no step at all.
struct Stop {
  int64_t iteration = 0;
  StopReason reason = StopReason::signal;
};

/// What a rank asks for. Once summed over the ranks, it is what they all do: one vote is enough.
struct Ballot {
  enum Question : uint8_t { kSignal, kTimeLimit, kCheckpoint, kQuestions };

  std::array<double, kQuestions> votes{};

  bool carries(Question question) const { return votes[question] > 0; }
};

/// Tells when this rank wants the run to stop early. `checkpoint` is the seconds that saving one may take.
class Stopper {
 public:
  /// Without a limit of the user's, rank 0 takes Slurm's.
  Stopper(std::optional<double> time_limit, const Context& context);

  void count_step(double seconds);

  /// For a stop after the coming step.
  Ballot before_step(double checkpoint) const;
  /// For giving up a test, which the resumed run makes again. So that a run always gets on, a signal lets a short test
  /// finish, and the time limit any test that comes before the first step.
  Ballot during_test(double checkpoint);

 private:
  using Clock = std::chrono::steady_clock;
  using Seconds = std::chrono::duration<double>;

  bool is_late(double checkpoint) const;

  std::optional<std::chrono::time_point<Clock, Seconds>> deadline_;
  int64_t steps_ = 0;
  std::optional<double> slowest_step_;  ///< Of late.
  std::optional<Clock::time_point> signal_seen_;
};

}  // namespace convoy
