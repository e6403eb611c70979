#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <vector>

#include "record/recorder.h"
#include "run/checkpointer.h"
#include "run/run_directory.h"
#include "run/stopper.h"

namespace convoy {

struct RunOutcome {
  TimeSplit time;  ///< Of the iterations since the start or the resumption, as a mean over the ranks.
  std::optional<Stop> stop;
  std::optional<std::filesystem::path> model;  ///< Once all iterations are made.
  std::optional<Record> record;                ///< On rank 0.
};

/// What goes on around the steps of any kind of training: it counts them, keeps the logs and the record, saves
/// checkpoints, and stops early. Every rank makes the same calls.
class RunControl {
 public:
  struct Options {
    Checkpointer::Subject subject;
    std::function<Metadata()> metadata;  ///< What a checkpoint holds beside the tensors and the settings.
    std::optional<double> checkpoint_seconds;
    std::optional<double> time_limit;
  };

  /// In the order in which they come.
  struct Stages {
    std::function<void()> iterate;
    std::function<void()> write_model;
    std::function<void()> test;
  };

  /// What it refers to must outlive it.
  RunControl(Options options, RunDirectory& directory, const Settings& settings, const Context& context, Trace& trace);

  /// The number made so far.
  int64_t iteration() const { return iteration_; }
  bool is_complete() const { return iteration_ >= settings_.iterations; }
  bool leads() const { return ranks_.rank() == 0; }

  /// Both come before the first step, in this order.
  void open_directory();
  void start_recording(JobDescription job, int loader_threads = 0);

  /// Goes through the stages. A stop leaves them at once, and saves a checkpoint. The outcome lacks the record.
  RunOutcome run(const Stages& stages);
  /// The last call, after run(). What comes between the two is no part of the record.
  std::optional<Record> finish_record(std::vector<OpProfile> ops = {}, Roofline roofline = {});

  // The rest are for the stages.

  /// What this rank wants done once it has made another step.
  Ballot vote();
  void end_iteration();
  /// Takes the sum of the ranks' votes. The last iteration is always saved, and never stops.
  void obey(const Ballot& ballot);
  /// Does nothing if this iteration is saved already.
  void save_checkpoint();
  /// To be called now and then during a test, which it may give up.
  void poll();

  void log_training(double loss, double rate, const Scores& outputs);
  void log_test(const Scores& outputs, const Scores& metrics);

 private:
  RunDirectory& directory_;
  const Settings& settings_;
  Collective& ranks_;
  Trace& trace_;
  std::function<Metadata()> metadata_;
  int64_t iteration_;
  Stopper stopper_;
  Checkpointer checkpointer_;
  std::optional<MetricsLog> log_;  ///< On rank 0.
  std::optional<Recorder> recorder_;
};

}  // namespace convoy
