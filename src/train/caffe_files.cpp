#include "train/caffe_files.h"

#include "core/error.h"
#include "data/hdf5_tree.h"
#include "data/sources/hdf5_file.h"
#include "formats/caffe/files.h"
#include "storage/files.h"

namespace convoy {
namespace {

namespace fs = std::filesystem;

bool is_hdf5(const fs::path& file) { return is_file(file) && Hdf5File::recognizes(InputFile(file)); }

std::string history_path(size_t index) { return fmt::format("history/{}", index); }

caffe::SolverState read_hdf5_state(const fs::path& file) {
  Hdf5Tree tree = read_hdf5_tree(file);
  if (!tree.integers.contains("iter")) {
    throw InputError("{}: it is HDF5, but no solver's state; to start from weights, give them as --weights",
                     file.string());
  }
  caffe::SolverState state{tree.integers["iter"], tree.integers["current_step"], tree.texts["learned_net"]};
  while (auto history = tree.arrays.extract(history_path(state.histories.size()))) {
    state.histories.push_back(std::move(history.mapped()));
  }
  return state;
}

/// Caffe writes the two files side by side. They may have moved since, and another run may have taken their place.
fs::path find_weights(const std::string& named, const fs::path& state) {
  if (named.empty()) throw InputError("{}: it names no weights", state.string());
  fs::path beside = state.parent_path() / fs::path(named).filename();
  if (is_file(beside)) return beside;
  if (const auto found = caffe::locate(named, state)) return *found;
  throw InputError("{}: its weights {:?} are neither there nor beside it", state.string(), named);
}

}  // namespace

caffe::Weights read_caffe_weights(const fs::path& file, const Graph& graph) {
  if (!is_hdf5(file)) return caffe::read_weights(file, graph);
  return caffe::weights_from_datasets(read_hdf5_tree(file).arrays, graph, file);
}

caffe::SolverState read_caffe_state(const fs::path& file) {
  caffe::SolverState state = is_hdf5(file) ? read_hdf5_state(file) : caffe::read_solver_state(file);
  if (state.iteration < 0) throw InputError("{}: its iteration, {}, is negative", file.string(), state.iteration);
  state.weights = find_weights(state.weights, file).string();
  return state;
}

std::string write_caffe_weights(const Graph& graph, const TensorMap& variables, bool as_hdf5) {
  if (!as_hdf5) return caffe::write_weights(graph, variables);
  return write_hdf5_tree({.arrays = caffe::weights_to_datasets(graph, variables)});
}

std::string write_caffe_state(caffe::SolverState state, bool as_hdf5) {
  if (!as_hdf5) return caffe::write_solver_state(state);
  Hdf5Tree tree{.integers = {{"iter", state.iteration}, {"current_step", state.rate_step}},
                .texts = {{"learned_net", state.weights}}};
  for (size_t i = 0; i < state.histories.size(); ++i) tree.arrays[history_path(i)] = std::move(state.histories[i]);
  return write_hdf5_tree(tree);
}

}  // namespace convoy
