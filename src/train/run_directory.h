#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "checkpoint/model_file.h"
#include "checkpoint/store.h"
#include "storage/folder_lock.h"
#include "train/request.h"
#include "train/settings.h"

namespace convoy {

/// The folder of a run. Rank 0 writes all of it but the traces. Nothing changes before begin(), and nothing is ever
/// replaced but by the same run's later state.
class RunDirectory {
 public:
  /// Looks at what is there; an empty `out` asks for a fresh folder under runs/. Collective. Throws an InputError if
  /// the folder cannot be written, is in use, or has results but no whole checkpoint to go on from.
  RunDirectory(const std::string& out, const Context& context);

  const std::filesystem::path& path() const { return path_; }
  /// The settings of the run that is here, if it has a checkpoint.
  const std::optional<Settings>& earlier() const { return earlier_; }
  /// Where that run can go on from.
  const std::optional<Checkpoint>& checkpoint() const { return checkpoint_; }

  /// Throws an InputError that names what has changed, unless a run with these settings may go on here.
  void expect_compatible(const Settings& settings) const;

  /// Creates the folder and writes run.json. Collective.
  void begin(const Settings& settings);

  /// Writes model.safetensors, and model.onnx if the net came from ONNX, or else Caffe's two files if they can hold it.
  void write_models(const ModelDefinition& definition, const TensorMap& weights) const;

 private:
  bool holds(std::string_view name) const;
  void inspect();
  void expect_no_results() const;
  void set_aside_failed_attempt() const;

  const Context& context_;
  bool wants_fresh_;
  std::filesystem::path path_;
  std::optional<FolderLock> lock_;  ///< On rank 0.
  std::optional<Settings> earlier_;
  std::optional<Checkpoint> checkpoint_;
};

/// The key of Settings::to_json() in a checkpoint's metadata.
inline constexpr const char* kSettingsKey = "run";

}  // namespace convoy
