#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "checkpoint/safetensors.h"
#include "formats/caffe/solver.h"
#include "formats/caffe/solver_state.h"
#include "train/engine.h"

// Caffe's snapshots: PREFIX_iter_N.caffemodel and PREFIX_iter_N.solverstate. A run's own checkpoints are apart from
// them.

namespace convoy {

/// The run directory that `-snapshot` means: the one named, or the one whose last checkpoint is named. None for any
/// other file, which should then be Caffe's. Throws an InputError on an earlier checkpoint, or a folder without one.
std::optional<std::string> run_of_snapshot(const std::string& snapshot);

/// The state that the request resumes from, if any. Its weights take the place of the solver's.
std::optional<caffe::SolverState> read_snapshot(const Request& request, caffe::Solver& solver);

/// Takes the histories out of a state, as variables. Throws an InputError unless this training can go on from it, with
/// the `weights` that were loaded for it.
TensorMap take_histories(caffe::SolverState& state, const caffe::Solver& solver, const Graph& net,
                         const TensorMap& weights);

/// Writes snapshots as a solver with a snapshot_prefix asks.
class Snapshots {
 public:
  /// Changes no file, and throws an InputError if none could be written. The solver and the net must outlive it.
  Snapshots(const caffe::Solver& solver, const Graph& net, const Context& context);

  /// Writes one if it is due after this many iterations, from that checkpoint's tensors. For any thread of rank 0.
  void save_if_due(int64_t iteration, const TensorStream& checkpoint) const;

 private:
  std::filesystem::path path(int64_t iteration, std::string_view extension) const;
  void note_earlier_files(const Notify& notify) const;

  const caffe::Solver& solver_;
  const Graph& net_;
  std::filesystem::path prefix_;  ///< Empty if there are to be none.
  bool as_hdf5_ = false;
};

}  // namespace convoy
