#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <future>
#include <optional>
#include <string>

#include "checkpoint/safetensors.h"
#include "record/trace.h"
#include "run/context.h"
#include "run/run_directory.h"

namespace convoy {

/// Whether one rank of a host can hold a copy of the state, beside the `used_bytes` of each, with memory to spare. If
/// not, there is a notice.
bool has_room_for_copy(int64_t state_bytes, int64_t used_bytes, const Context& context);

/// Saves a run's checkpoints while training goes on: rank 0 copies the state, and a thread checks, writes and commits
/// the copy. Without the memory for one, rank 0 writes while the ranks wait. A write that fails throws on rank 0, from
/// the next call, and leaves the earlier checkpoints alone.
class Checkpointer {
 public:
  /// What is being trained.
  struct Subject {
    int64_t first_iteration = 0;
    int64_t state_bytes = 0;
    bool copies_state = false;                   ///< Whether memory suffices to write while training goes on.
    std::function<TensorStream()> gather_state;  ///< Collective.
    /// Called by the thread that writes, before the commit.
    std::function<void(int64_t iteration, const TensorStream& state)> also_write;
    std::string remedy;  ///< For a state that is not finite, which is never saved.
  };

  /// What it refers to must outlive it. Its end waits for a write that is under way.
  Checkpointer(Subject subject, std::optional<double> interval, const RunDirectory& directory, const Context& context,
               Trace& trace);

  /// Collective. Does nothing if this iteration is saved already, and waits if the one before is not yet.
  void save(int64_t iteration, Metadata metadata);
  /// Returns once all that was saved is committed.
  void wait();

  /// Whether the clock asks for a checkpoint, which it does only on rank 0, and never while one is being written.
  bool is_due();
  /// How long one may take: the longest so far, or a cautious guess.
  double seconds() const;

 private:
  using Clock = std::chrono::steady_clock;

  struct Content {
    int64_t iteration = 0;
    TensorStream state;
    Metadata metadata;
  };

  /// Returns the seconds since the save began.
  double write(const Content& content, Clock::time_point began) const;

  Subject subject_;
  const RunDirectory& directory_;
  const Context& context_;
  Trace& trace_;
  std::chrono::duration<double> interval_;
  double guessed_seconds_;
  double longest_seconds_ = 0;
  int64_t saved_;
  int64_t overdue_ = -1;  ///< The last checkpoint that was said to take too long.
  Clock::time_point saved_at_ = Clock::now();
  TensorMap copy_;
  std::future<double> writing_;  ///< Last, since its thread reads the others.
};

}  // namespace convoy
