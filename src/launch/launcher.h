#pragma once

namespace convoy {

/// What a launcher has told this process through the environment. It is known before MPI starts, and without it.
struct Launcher {
  int rank = 0;
  int ranks = 1;
  const char* ranks_variable = "";
  bool is_one_host = true;  ///< False also if it does not say.

  static Launcher find();
};

}  // namespace convoy
