#pragma once

#include <thread>

#include "storage/descriptor.h"

namespace convoy {

/// Passes PMI-1 between a rank's MPI and Slurm while MPI starts, and has MPI keep its lines short for good.
///
/// Slurm offers values of 1,024 bytes, but reads only that much of a whole line. MPICH cuts a rank's address into
/// pieces of the size that is offered, so its start would fail for a long one. MPICH 5 even pads each address to 4 kB
/// with whatever follows it in memory.
class SlurmRelay {
 public:
  /// Moves the socket to Slurm aside, and gives its number, which MPI knows, to a socket to the relay.
  explicit SlurmRelay(int socket);
  SlurmRelay(const SlurmRelay&) = delete;
  SlurmRelay& operator=(const SlurmRelay&) = delete;
  /// Moves it back.
  ~SlurmRelay();

 private:
  void run() const;

  int socket_;
  Descriptor slurm_;
  Descriptor own_end_;
  std::jthread thread_;
};

}  // namespace convoy
