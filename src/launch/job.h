#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "comm/world.h"
#include "core/collective.h"

namespace convoy {

/// Why a rank, or a job, did not finish.
struct Failure {
  enum class Kind : uint8_t { run, input };

  Kind kind = Kind::run;
  std::string message;

  bool operator==(const Failure&) const = default;
};

/// This process's place among the ranks, whoever started it: mpiexec, srun, `--workers` or nobody.
class Job {
 public:
  /// Starts MPI if a launcher says that there are other ranks. Throws an InputError if MPI does not find just those.
  Job();

  Collective& ranks() { return world_ ? static_cast<Collective&>(*world_) : solo_; }

  /// The last collective call. Takes this rank's own failure, which PeerLeft is not, and returns the job's: the same on
  /// every rank. Its message names a rank and a host unless all ranks failed alike.
  std::optional<Failure> conclude(const std::optional<Failure>& own);

 private:
  Solo solo_;
  std::unique_ptr<World> world_;
};

/// This process's rank according to its launcher, or zero. Unlike a Job, it is known when MPI is not to be had.
int launcher_rank();

std::string host_name();

}  // namespace convoy
