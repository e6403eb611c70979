#include "train/snapshot.h"

#include "checkpoint/store.h"
#include "storage/uri.h"

namespace convoy {

std::string run_of_snapshot(const std::string& snapshot) {
  namespace fs = std::filesystem;
  const fs::path path = local_path(snapshot);
  std::error_code ignored;
  const bool is_folder = fs::is_directory(path, ignored);
  const fs::path run = is_folder ? path : (path.parent_path() / "..").lexically_normal();
  const CheckpointStore store(run);
  if (const std::optional<int64_t> last = store.last_committed()) {
    if (is_folder || fs::equivalent(path, store.open(*last).file.path(), ignored)) return run.string();
  }
  throw InputError(
      "this is neither a run directory with a checkpoint, nor the last checkpoint of one. Caffe's .solverstate files "
      "cannot be read; to start from weights, give them as --weights");
}

}  // namespace convoy
