#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "formats/caffe/solver.h"
#include "formats/caffe/solver_state.h"
#include "train/request.h"

namespace convoy {

/// The solver, the nets and the weights that a request names, wherever each comes from.
struct Problem {
  enum class Kind : uint8_t { caffe, built_in, onnx, model };

  Kind kind = Kind::caffe;
  bool from_onnx = false;   ///< Whether the net is an ONNX file, or a model that came from one.
  bool pretrained = false;  ///< Whether there are weights, other than those of an ONNX file that was never trained.
  caffe::Solver solver;     ///< Its `weights` are a model's or an ONNX file's own, and the request's.
  /// Reads a phase of the net, if the request names one. Else the solver's own nets are meant.
  std::function<Net(Phase)> read_net;

  std::optional<caffe::SolverState> snapshot;  ///< That training resumes from. The weights are then its own.

  /// Each throws an InputError if the net has no such phase, or something is wrong with it.
  Net training_net() const;
  Net testing_net() const;

  /// Puts what `change` makes of each net in its place.
  void change_nets(const std::function<Net(Net, Phase)>& change);
};

/// Throws an InputError if the request names no net, or a file of the wrong kind. Whoever will not run the net on
/// real data gives `on_absence`, which is told of missing mean files in place of an error.
Problem read_problem(const Request& request, const Notify& notify, const Notify& on_absence = {});

/// Without a solver file: a built-in net's, or else SGD with momentum at a fixed rate.
Recipe own_recipe(const Request& request);

/// Where the weights come from a model of Convoy's, what was done to its first input.
std::optional<Transform> transform_of_weights(const Problem& problem);
/// Where those for a built-in net come from a model that was made of it, takes that model, whose head may be another.
void adopt_model_of_weights(Problem& problem);

}  // namespace convoy
