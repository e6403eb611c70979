#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

#include "checkpoint/safetensors.h"
#include "core/error.h"

namespace convoy {

struct Checkpoint {
  int64_t step = 0;
  SafetensorsFile file;  ///< The tensors and the metadata that were saved.
};

/// The checkpoints of one run, in the folder checkpoints/ of its directory. Each is step-N.safetensors, committed by a
/// manifest, step-N.json, that is written after it. Files with other names are never touched. Only one process may
/// save.
class CheckpointStore {
 public:
  static constexpr const char* kFolderName = "checkpoints";

  /// Touches nothing yet.
  explicit CheckpointStore(const std::filesystem::path& run_directory, int keep = 3);

  /// The newest checkpoint that is committed and whole, which takes reading all of it, with a line to `notify` for each
  /// newer one that is not. Changes nothing. Throws an InputError if a later release wrote to the store.
  std::optional<Checkpoint> newest(const Notify& notify) const;

  /// The step of the last checkpoint that has a manifest, whether or not it is still whole.
  std::optional<int64_t> last_committed() const;
  /// The files of all checkpoints, whole or not.
  std::vector<std::filesystem::path> files() const;

  /// The checkpoint that another rank's newest() chose. Its tensors are verified as they are read.
  Checkpoint open(int64_t step) const;

  /// Saves and commits, then removes all but the last `keep` up to this one. On failure, which is a RunError, the
  /// earlier checkpoints stay. Throws an InputError if a later release wrote to the store.
  void save(int64_t step, const TensorStream& tensors, const Metadata& metadata) const;

 private:
  std::filesystem::path folder_;
  int keep_;
};

}  // namespace convoy
