#pragma once

#include <optional>

namespace convoy {

/// What a launcher has told this process through the environment. It is known before MPI starts, and without it.
struct Launcher {
  int rank = 0;
  int ranks = 1;
  const char* ranks_variable = "";
  bool is_one_host = true;  ///< False also if it does not say.

  static Launcher find();

  /// On which it speaks PMI-1, if it is `srun --mpi=pmi2`.
  static std::optional<int> slurms_socket();

  /// Has it kill all ranks, and exits with status 1 if it does not, as on a host that is cut off. MPICH's MPI_Abort
  /// would return there, and cannot be called while MPI starts or ends. Returns only if the launcher does not speak
  /// PMI-1.
  static void abort_job();
};

}  // namespace convoy
