#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "checkpoint/model_file.h"
#include "checkpoint/store.h"
#include "record/metrics.h"
#include "record/recorder.h"
#include "run/context.h"
#include "run/settings.h"
#include "storage/folder_lock.h"
#include "storage/mirrored_file.h"

namespace convoy {

// The results that a run may leave beside kModelFileName.
inline constexpr std::string_view kBestModelFileName = "best.safetensors";
inline constexpr std::string_view kWeightsFileName = "model.caffemodel";
inline constexpr std::string_view kDeployFileName = "deploy.prototxt";
inline constexpr std::string_view kOnnxFileName = "model.onnx";

/// The folder of a run. Only rank 0 reads or writes it, so the hosts need not share it. Nothing changes before begin(),
/// and nothing is ever replaced but by the same run's later state.
class RunDirectory {
 public:
  struct Progress {
    int64_t step = 0;
    Metadata metadata;
  };

  /// Looks at what is there; an empty `out` asks for a fresh folder under runs/. Collective. Throws an InputError if
  /// the folder cannot be written, is in use, has another kind of run, or has results but no whole checkpoint to go on
  /// from.
  RunDirectory(const std::string& out, RunKind kind, const Context& context);

  const std::filesystem::path& path() const { return path_; }
  /// The settings of the run that is here, if it has a checkpoint.
  const std::optional<Settings>& earlier() const { return earlier_; }
  /// What the checkpoint that it can go on from holds beside its tensors.
  const std::optional<Progress>& progress() const { return progress_; }
  /// That checkpoint: once, and only on rank 0.
  std::optional<Checkpoint> take_checkpoint() { return std::exchange(checkpoint_, {}); }

  /// Throws an InputError that names what has changed, unless a run with these settings may go on here. Their identity
  /// gains what the earlier run's has and they leave out. Collective.
  void reconcile(Settings& settings) const;

  /// Creates the folder and writes run.json. Collective.
  void begin(const Settings& settings);

  /// For a Recorder that saves here, after begin(). The job gains the run's settings. This object must outlive it.
  RecorderOptions recording(JobDescription job, int64_t first_iteration) const;

  // The rest are for rank 0, after begin(), and those that are const for any of its threads.

  /// Throws a RunError if the folder has passed to another job, which must not be disturbed.
  void expect_held() const;

  bool holds(std::string_view name) const;

  /// Continues the logs from a checkpoint at `iteration`.
  MetricsLog open_logs(int64_t iteration) const;
  /// Saves a checkpoint, once the logs up to it are durable. One at a time.
  void commit(int64_t step, const TensorStream& tensors, const Metadata& metadata) const;

  /// The last call of a run that has finished or stopped.
  void end() const;

 private:
  void inspect();
  void share_progress();
  void expect_same_run(const Settings& settings) const;
  void expect_no_results() const;
  void set_aside_failed_attempt() const;
  void remove_temporaries() const;
  void detach_logs() const;
  void sync_logs() const;

  const Context& context_;
  RunKind kind_;
  bool wants_fresh_;
  std::filesystem::path path_;
  std::optional<FolderLock> lock_;                ///< On rank 0.
  std::vector<MirroredFile> logs_;                ///< Likewise, from begin().
  std::map<std::string, std::string> described_;  ///< The settings that mean something to a reader, from begin().
  std::optional<Settings> earlier_;
  std::optional<Progress> progress_;
  std::optional<Checkpoint> checkpoint_;  ///< On rank 0.
};

/// The key of Settings::to_json() in a checkpoint's metadata.
inline constexpr const char* kSettingsKey = "run";

}  // namespace convoy
