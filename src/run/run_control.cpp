#include "run/run_control.h"

#include <exception>
#include <utility>

namespace convoy {
namespace {

/// Thrown by all ranks at the same point, out of the loop or out of a test.
struct Stopped : std::exception {
  explicit Stopped(StopReason why) : reason(why) {}
  StopReason reason;
};

void stop_if_carried(const Ballot& ballot) {
  if (ballot.carries(Ballot::kSignal)) throw Stopped(StopReason::signal);
  if (ballot.carries(Ballot::kTimeLimit)) throw Stopped(StopReason::time_limit);
}

}  // namespace

RunControl::RunControl(Options options, RunDirectory& directory, const Settings& settings, const Context& context,
                       Trace& trace)
    : directory_(directory),
      settings_(settings),
      ranks_(context.ranks),
      trace_(trace),
      metadata_(std::move(options.metadata)),
      iteration_(options.subject.first_iteration),
      stopper_(options.time_limit, context),
      checkpointer_(std::move(options.subject), options.checkpoint_seconds, directory, context, trace) {}

void RunControl::open_directory() {
  directory_.begin(settings_);
  if (leads()) log_.emplace(directory_.open_logs(iteration_));
}

void RunControl::start_recording(JobDescription job, int loader_threads) {
  RecorderOptions options = directory_.recording(std::move(job), iteration_);
  options.loader_threads = loader_threads;
  recorder_.emplace(ranks_, trace_, std::move(options));
}

RunOutcome RunControl::run(const Stages& stages) {
  RunOutcome outcome;
  try {
    stages.iterate();
    trace_.time(Activity::checkpoint, [&] {
      checkpointer_.wait();  // A model without a checkpoint would bar the folder.
      stages.write_model();
    });
    outcome.model = directory_.path() / kModelFileName;
    stages.test();
  } catch (const Stopped& stopped) {
    outcome.stop = {iteration_, stopped.reason};
    save_checkpoint();
  } catch (const DivergedError&) {
    checkpointer_.wait();  // It may have found the cause, in an earlier iteration.
    if (leads()) directory_.end();
    throw;
  }
  trace_.time(Activity::checkpoint, [&] { checkpointer_.wait(); });
  outcome.time = trace_.total();
  if (leads()) directory_.end();
  recorder_->stop();

  ranks_.sum(outcome.time.seconds);
  for (double& seconds : outcome.time.seconds) seconds /= ranks_.size();
  return outcome;
}

std::optional<Record> RunControl::finish_record(std::vector<OpProfile> ops, Roofline roofline) {
  return recorder_->finish(std::move(ops), roofline);
}

Ballot RunControl::vote() {
  Ballot ballot = stopper_.before_step(checkpointer_.seconds());
  if (checkpointer_.is_due()) ++ballot.votes[Ballot::kCheckpoint];
  return ballot;
}

void RunControl::end_iteration() {
  stopper_.count_step(recorder_->end_iteration());
  ++iteration_;
}

void RunControl::obey(const Ballot& ballot) {
  if (is_complete() || ballot.carries(Ballot::kCheckpoint)) save_checkpoint();
  if (!is_complete()) stop_if_carried(ballot);
}

void RunControl::save_checkpoint() {
  Metadata metadata = metadata_();
  metadata[kSettingsKey] = settings_.to_json();
  checkpointer_.save(iteration_, std::move(metadata));
}

void RunControl::poll() {
  Ballot ballot = stopper_.during_test(checkpointer_.seconds());
  ranks_.sum(ballot.votes);
  stop_if_carried(ballot);
}

void RunControl::log_training(double loss, double rate, const Scores& outputs) {
  if (log_) log_->add_training(iteration_, loss, rate, outputs);
}

void RunControl::log_test(const Scores& outputs, const Scores& metrics) {
  if (log_) log_->add_test(iteration_, outputs, metrics);
}

}  // namespace convoy
