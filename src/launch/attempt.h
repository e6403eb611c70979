#pragma once

#include <string>

namespace convoy {

/// What a launcher that restarts jobs tells each rank, in CONVOY_JOB, _ATTEMPT, _RESTARTS and _ELAPSED.
struct Attempt {
  std::string job;     ///< The same for all attempts, and for no other job. Empty under other launchers.
  int number = 0;      ///< Greater for each attempt than for the one before.
  int restarts = 0;    ///< By the supervisor of this process.
  double elapsed = 0;  ///< The seconds from the start of the job to that of this process.
};

Attempt current_attempt();

}  // namespace convoy
