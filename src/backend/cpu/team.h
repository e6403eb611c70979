#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

#include "backend/cpu/program.h"

namespace convoy::cpu {

/// The compute threads of a rank: OpenMP's, which oneDNN uses too.
class Team {
 public:
  explicit Team(int threads) : cursors_(threads) {}

  int size() const { return static_cast<int>(cursors_.size()); }

  /// Makes this the team of the calling thread's OpenMP regions, oneDNN's included.
  void enlist() const;

  /// Runs a step's tasks as copies of `prototype`, whose scratch is that of the first thread. Each thread begins with
  /// its own share, which keeps neighbouring steps' data in its cache, and then helps those that the host has slowed.
  void run(const Step& step, const Task& prototype, int64_t scratch_floats);

 private:
  struct alignas(64) Cursor {
    std::atomic<int64_t> next;
  };

  std::vector<Cursor> cursors_;
};

}  // namespace convoy::cpu
