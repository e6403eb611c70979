#include "train/snapshot.h"

#include "checkpoint/store.h"
#include "core/finite.h"
#include "launch/attempt.h"
#include "storage/atomic_file.h"
#include "storage/files.h"
#include "storage/uri.h"
#include "train/caffe_files.h"
#include "train/file_kinds.h"
#include "train/state.h"
#include "train/weights.h"

namespace convoy {
namespace {

namespace fs = std::filesystem;

fs::path folder_of(const fs::path& prefix) { return prefix.has_parent_path() ? prefix.parent_path() : "."; }

}  // namespace

std::optional<std::string> run_of_snapshot(const std::string& snapshot) {
  const fs::path path = path_of(snapshot);
  const fs::path folder = path.parent_path();
  const fs::path above = is_remote(path) ? folder.parent_path() : (folder / "..").lexically_normal();
  // An earlier attempt has gone on from that checkpoint, and may have removed it since.
  if (current_attempt().number > 0 && folder.filename() == CheckpointStore::kFolderName &&
      CheckpointStore(above).last_committed())
    return above.string();
  if (!is_model(path)) return std::nullopt;
  const fs::path run = is_folder(path) ? path : above;
  const CheckpointStore store(run);
  if (const std::optional<int64_t> last = store.last_committed()) {
    if (run == path || same_file(path, store.open(*last).file.path())) return run.string();
  }
  throw InputError(
      "this is neither a run directory with a checkpoint, nor the last checkpoint of one, nor a .solverstate file; to "
      "start from weights, give them as --weights");
}

std::optional<caffe::SolverState> read_snapshot(const Request& request, caffe::Solver& solver) {
  if (request.snapshot.empty()) return std::nullopt;
  if (!request.weights.empty()) throw InputError("give -snapshot to resume or --weights to start anew, not both");
  caffe::SolverState state = read_caffe_state(path_of(request.snapshot));
  solver.weights = {state.weights};
  return state;
}

TensorMap take_histories(caffe::SolverState& state, const caffe::Solver& solver, const Graph& net,
                         const TensorMap& weights) {
  if (state.iteration >= solver.iterations) {
    throw InputError("it is from iteration {}, and the run ends at {}; raise max_iter to go on", state.iteration,
                     solver.iterations);
  }
  TensorMap histories = caffe::name_histories(std::exchange(state.histories, {}), net, solver.recipe.optimizer);
  for (const auto& [name, history] : histories) {
    if (!all_finite(history.values)) throw InputError("\"{}\" is not finite", name);
  }
  for (const Variable& variable : net.variables()) {
    if (!weights.contains(variable.name)) throw InputError("its weights {} lack \"{}\"", state.weights, variable.name);
  }
  return histories;
}

Snapshots::Snapshots(const caffe::Solver& solver, const Graph& net, const Context& context)
    : solver_(solver), net_(net) {
  if (context.ranks.rank() != 0) return;
  if (solver.snapshot_prefix.empty() || (solver.snapshot_interval == 0 && !solver.snapshot_at_end)) return;
  in_context("snapshot_prefix (which --set snapshot_prefix= clears)", [&] {
    prefix_ = path_of(solver.snapshot_prefix);
    probe_writable(folder_of(prefix_));
  });
  const Notify& notify = context.notify;
  as_hdf5_ = solver.snapshot_as_hdf5 && caffe::has_hdf5_names(net);
  if (as_hdf5_ != solver.snapshot_as_hdf5) {
    notify("snapshots are BINARYPROTO, since Caffe cannot read HDF5 where a layer has a slash in its name");
  }
  const int64_t bytes = float_bytes(net.parameter_count()) * solver.recipe.optimizer.histories();
  if (!as_hdf5_ && bytes > std::numeric_limits<int32_t>::max()) {
    throw InputError("a snapshot would be beyond 2 GiB; set snapshot_format to HDF5, or clear snapshot_prefix");
  }
  note_earlier_files(notify);
}

void Snapshots::note_earlier_files(const Notify& notify) const {
  const std::string stem = prefix_.filename().string() + "_iter_";
  for (const FolderEntry& entry : list_folder(folder_of(prefix_))) {
    if (!entry.name.starts_with(stem)) continue;
    notify(
        fmt::format("there are snapshots {}_iter_* already; as in Caffe, new ones replace those of the same iterations",
                    prefix_.string()));
    return;
  }
}

fs::path Snapshots::path(int64_t iteration, std::string_view extension) const {
  return fmt::format("{}_iter_{}.{}{}", prefix_.string(), iteration, extension, as_hdf5_ ? ".h5" : "");
}

void Snapshots::save_if_due(int64_t iteration, const TensorStream& checkpoint) const {
  const bool is_regular = solver_.snapshot_interval > 0 && iteration % solver_.snapshot_interval == 0;
  if (prefix_.empty() || !(is_regular || (solver_.snapshot_at_end && iteration == solver_.iterations))) return;

  const fs::path weights_file = path(iteration, "caffemodel");
  TensorMap weights;
  for (const Variable& variable : net_.variables()) {
    weights[variable.name] = weight_in(checkpoint.fetch(variable.name), variable);
  }
  create_folder(folder_of(prefix_));
  write_file(weights_file, write_caffe_weights(net_, std::exchange(weights, {}), as_hdf5_));

  // The state comes second, so that none is ever without its weights.
  caffe::SolverState state = caffe::make_solver_state(net_, solver_.recipe, iteration, checkpoint.fetch);
  state.weights = weights_file.string();
  write_file(path(iteration, "solverstate"), write_caffe_state(std::move(state), as_hdf5_));
}

}  // namespace convoy
