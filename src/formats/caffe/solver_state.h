#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "core/tensor.h"
#include "graph/graph.h"
#include "graph/recipe.h"

namespace convoy::caffe {

/// What a .solverstate file holds.
struct SolverState {
  int64_t iteration = 0;
  int64_t rate_step = 0;  ///< How often the rate has fallen. Only Caffe needs it.
  std::string weights;    ///< The path of the .caffemodel that belongs to it.
  /// One for each distinct blob of the net, in order, whether it learns or not; then the second ones, if there are any.
  std::vector<Tensor> histories;
};

SolverState read_solver_state(const std::filesystem::path& file);
/// The content of the file. Throws an InputError if it would be beyond the format's limit.
std::string write_solver_state(const SolverState& state);

/// The state of a net's training after some iterations, without `weights`. `read` gives a variable by name.
SolverState make_solver_state(const Graph& net, const Recipe& recipe, int64_t iteration,
                              const std::function<Tensor(const std::string&)>& read);

/// The optimizer's variables by name. Throws an InputError if the histories are those of another net or optimizer.
TensorMap name_histories(std::vector<Tensor> histories, const Graph& net, const Optimizer& optimizer);

}  // namespace convoy::caffe
