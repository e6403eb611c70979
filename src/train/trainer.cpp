#include "train/trainer.h"

#include <fmt/ranges.h>

#include <deque>
#include <numeric>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "graph/gradient_order.h"
#include "train/benchmark.h"
#include "train/model_files.h"
#include "train/schedule.h"
#include "train/state.h"
#include "train/synthetic.h"
#include "train/validation.h"
#include "train/weights.h"

namespace convoy {
namespace {

// In a checkpoint's metadata: the last iterations' losses, and the SkipList.
constexpr const char* kLossesKey = "losses";
constexpr const char* kSkippedKey = "skipped";

Checkpointer::Subject subject_of(Setup& setup) {
  return {.first_iteration = setup.first_iteration(),
          .state_bytes = state_bytes(setup.engine),
          .copies_state = setup.copies_state,
          .gather_state = [&] { return gather_state(setup.engine); },
          .also_write = [&](int64_t iteration,
                            const TensorStream& state) { setup.snapshots.save_if_due(iteration, state); },
          .remedy = "Try a lower base_lr"};
}

JobDescription job_of(const Setup& setup) {
  const std::string& data = setup.request.data;
  return {.command = "train",
          .title = setup.settings.net,
          .samples_per_iteration = setup.samples_per_iteration(),
          .settings = {{"global-batch", std::to_string(setup.global_batch)},
                       {"data", data.empty() && !setup.net.feeds.empty() ? setup.net.feeds[0].source : data}},
          .epoch_samples = setup.dataset.rows(),
          .gradients = gradient_order(setup.graph)};
}

class Trainer {
 public:
  Trainer(Setup& setup, const TrainingObserver& observer)
      : setup_(setup),
        solver_(setup.solver),
        engine_(setup.engine),
        observer_(observer),
        skips_(engine_, setup.loading.skip_bad),
        control_({.subject = subject_of(setup),
                  .metadata = [this] { return checkpoint_metadata(); },
                  .checkpoint_seconds = setup.request.checkpoint_seconds,
                  .time_limit = setup.request.time_limit},
                 setup.directory, setup.settings, engine_.context(), engine_.trace()) {}

  TrainingResult run() {
    RunOutcome outcome = control_.run(
        {.iterate = [this] { iterate(); }, .write_model = [this] { save_model(); }, .test = [this] { test(); }});
    const bool times_ops = engine_.context().profile && !outcome.stop && outcome.time.iterations > 0;
    outcome.record = times_ops ? finish_record_with_ops() : control_.finish_record();
    return {std::move(outcome), loss(), std::move(last_test_), skips_.size(), best_ ? best_->record() : std::nullopt};
  }

 private:
  /// The step loop. Stepper::step() has what an iteration does.
  void iterate() {
    Loader loader(setup_.dataset, setup_.loading);
    const Stepper::NextBatch next_batch = [&]() -> const Batch& {
      const Batch& batch = *loader.next();
      skips_.add(setup_.dataset, batch);
      return batch;
    };
    start();

    while (!control_.is_complete()) {
      if (is_due(solver_.test_interval) && (iteration() > 0 || solver_.test_at_start)) test();

      Ballot ballot = control_.vote();
      const float rate = rate_at(solver_.recipe.schedule, iteration(), solver_.iterations);
      const StepResult step = setup_.stepper.step(next_batch, iteration(), rate, ballot.votes);
      control_.end_iteration();

      add_loss(step.loss);
      observer_.on_step(iteration(), loss());
      if (is_due(solver_.display_interval) || control_.is_complete()) control_.log_training(loss(), rate, step.outputs);
      if (is_due(solver_.snapshot_interval)) control_.save_checkpoint();
      control_.obey(ballot);
    }
  }

  int64_t iteration() const { return control_.iteration(); }
  bool is_due(int64_t interval) const { return interval > 0 && iteration() % interval == 0; }

  void start() {
    initialize(engine_, std::exchange(setup_.weights, {}), setup_.loading.seed);
    if (const std::optional<RunDirectory::Progress>& progress = setup_.directory.progress())
      restore(progress->metadata);
    control_.open_directory();
    if (control_.leads() && setup_.criterion) find_best(*setup_.criterion);
    control_.start_recording(job_of(setup_), setup_.loading.threads);
    observer_.on_start();
  }

  Metadata checkpoint_metadata() const {
    return {{kLossesKey, fmt::to_string(fmt::join(losses_, " "))}, {kSkippedKey, skips_.save()}};
  }

  void restore(Metadata metadata) {
    restore_state(engine_, setup_.directory.take_checkpoint());
    skips_.restore(metadata[kSkippedKey]);
    std::istringstream losses(metadata[kLossesKey]);
    for (double loss = 0; losses >> loss;) add_loss(loss);
  }

  void find_best(const Criterion& criterion) {
    const Notify& notify = engine_.context().notify;
    const std::optional<BestModel::Record>& found = best_.emplace(setup_.directory.path(), criterion, notify).record();
    if (!found || found->iteration <= iteration()) return;
    notify(fmt::format("{} is of iteration {}, after the checkpoint; it stays until a test beats it",
                       found->model.string(), found->iteration));
  }

  void add_loss(double loss) {
    losses_.push_back(loss);
    if (std::ssize(losses_) > solver_.average_loss) losses_.pop_front();
  }

  double loss() const {
    return std::accumulate(losses_.begin(), losses_.end(), 0.0) / static_cast<double>(losses_.size());
  }

  /// The test at an iteration comes after its checkpoint, and what it writes is in place before the next.
  void test() {
    if (setup_.evaluators.empty()) return;
    engine_.trace().time(Activity::test, [&] {
      const AveragedStatistics averaged(engine_);
      last_test_ = evaluate_all(setup_.evaluators, skips_, [this] { control_.poll(); });
      if (best_ && iteration() > 0) save_if_best();
      control_.log_test(last_test_.outputs, last_test_.metrics.overall);
      engine_.ranks().gather_all({});  // Else the others' next step would seem to wait for a slow rank 0.
    });
    observer_.on_test(iteration(), last_test_);
  }

  void save_if_best() {
    std::optional<Metadata> notes = best_->consider(iteration(), last_test_);
    if (!notes) return;
    ModelDefinition definition = setup_.definition();
    definition.notes = *std::move(notes);
    const TensorMap best = weights();
    setup_.directory.expect_held();
    write_model(best_->path(), definition, TensorStream::of(best));
  }

  void save_model() {
    const AveragedStatistics averaged(engine_);
    if (control_.leads()) write_models(setup_.directory, setup_.definition(), weights(), engine_.context().notify);
  }

  TensorMap weights() const {
    TensorMap weights;
    for (const Variable& variable : engine_.variables({Variable::Role::parameter, Variable::Role::statistic})) {
      weights[variable.name] = engine_.backend().read(variable.name);
    }
    return weights;
  }

  /// Timing the ops changes the weights, so it comes last.
  std::optional<Record> finish_record_with_ops() {
    constexpr int64_t kTimedSteps = 3;
    const SyntheticBatch samples(setup_.graph, Random(0), engine_.backend().takes_pixels());
    std::vector<OpProfile> ops = median_profile(setup_.stepper, samples.batch(), kTimedSteps);
    return control_.finish_record(std::move(ops), engine_.backend().measure_roofline());
  }

  Setup& setup_;
  const caffe::Solver& solver_;
  Engine& engine_;
  const TrainingObserver& observer_;
  SkipList skips_;
  RunControl control_;
  std::optional<BestModel> best_;  ///< On rank 0.
  std::deque<double> losses_;
  Evaluation last_test_;
};

}  // namespace

TrainingResult train(Setup& setup, const TrainingObserver& observer) { return Trainer(setup, observer).run(); }

}  // namespace convoy
