#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "core/error.h"
#include "graph/net.h"
#include "graph/recipe.h"

namespace convoy::caffe {

/// What a solver file says. An interval of zero means never.
struct Solver {
  Recipe recipe;
  int64_t iterations = 0;  ///< max_iter, or zero if it is not given.
  int64_t display_interval = 0;
  int64_t average_loss = 1;  ///< The iterations over which the displayed loss is averaged.

  int64_t test_interval = 0;
  std::vector<int64_t> test_iterations;  ///< The batches in one test, for each test net.
  bool test_at_start = true;

  int64_t snapshot_interval = 0;
  std::string snapshot_prefix;
  bool snapshot_at_end = true;
  bool snapshot_as_hdf5 = false;

  std::optional<uint64_t> seed;
  std::vector<std::filesystem::path> weights;  ///< To be loaded in this order.
  bool asks_for_gpu = false;                   ///< Whether `solver_mode: GPU` is written out.

  /// Where nets were read, there is one for training, and one for testing for each of `test_iterations`.
  std::optional<Net> train_net;
  std::vector<Net> test_nets;
};

struct SolverOptions {
  /// Each is FIELD=VALUE, for any field of a solver. Strings need no quotes, and a list such as `stepvalue=100,200`
  /// replaces the file's.
  std::vector<std::string> overrides;
  bool read_nets = true;  ///< False where the caller has a net of its own.
  Notify on_absence;      ///< See read_net().
};

/// Throws an InputError that names the line, or the override, of each problem.
Solver read_solver(const std::filesystem::path& file, const SolverOptions& options, const Notify& notify);

/// The solver for a run without a solver file: `recipe`, then the overrides. It has nets only if those name some.
Solver make_solver(const Recipe& recipe, const SolverOptions& options, const Notify& notify);

}  // namespace convoy::caffe
