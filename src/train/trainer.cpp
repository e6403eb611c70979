#include "train/trainer.h"

#include <fmt/ranges.h>

#include <deque>
#include <numeric>
#include <sstream>
#include <utility>

#include "storage/atomic_file.h"
#include "train/schedule.h"
#include "train/state.h"
#include "train/validation.h"
#include "train/weights.h"

namespace convoy {
namespace {

// In a checkpoint's metadata: the last iterations' losses, and the SkipList.
constexpr const char* kLossesKey = "losses";
constexpr const char* kSkippedKey = "skipped";

bool is_due(int64_t interval, int64_t iteration) { return interval > 0 && iteration % interval == 0; }

class Trainer {
 public:
  Trainer(Setup& setup, const TrainingObserver& observer)
      : setup_(setup),
        solver_(setup.solver),
        engine_(setup.engine),
        observer_(observer),
        skips_(engine_, setup.loading.skip_bad) {}

  /// The step loop. Stepper::step() has what an iteration does.
  TrainingResult run() {
    Loader loader(setup_.dataset, setup_.loading);
    const Stepper::NextBatch next_batch = [&]() -> const Batch& {
      const Batch& batch = *loader.next();
      skips_.add(setup_.dataset, batch);
      return batch;
    };
    start();

    for (int64_t iteration = setup_.first_iteration(); iteration < solver_.iterations;) {
      if (is_due(solver_.test_interval, iteration) && (iteration > 0 || solver_.test_at_start)) test(iteration);

      const float rate = rate_at(solver_.recipe.schedule, iteration, solver_.iterations);
      const StepResult step = setup_.stepper.step(next_batch, iteration, rate);
      engine_.trace().end_iteration();
      const bool last = ++iteration == solver_.iterations;

      add_loss(step.loss);
      observer_.on_step(iteration, loss());
      if (metrics_ && (last || is_due(solver_.display_interval, iteration))) {
        metrics_->add_training(iteration, loss(), rate, step.outputs);
      }
      setup_.snapshots.save_if_due(iteration);
      if (last || is_due(solver_.snapshot_interval, iteration)) save_checkpoint(iteration);
    }
    return finish();
  }

 private:
  bool leads() const { return engine_.ranks().rank() == 0; }

  void start() {
    initialize(engine_, std::exchange(setup_.weights, {}), setup_.loading.seed);
    if (const std::optional<Checkpoint>& checkpoint = setup_.directory.checkpoint()) {
      restore_state(engine_, *checkpoint);
      Metadata metadata = checkpoint->file.metadata();
      skips_.restore(metadata[kSkippedKey]);
      std::istringstream losses(metadata[kLossesKey]);
      for (double loss = 0; losses >> loss;) add_loss(loss);
    }
    setup_.directory.begin(setup_.settings);
    if (leads()) metrics_.emplace(setup_.directory.path(), setup_.first_iteration());
    if (leads() && setup_.criterion)
      best_.emplace(setup_.directory.path(), *setup_.criterion, engine_.context().notify);
    observer_.on_start();
  }

  void add_loss(double loss) {
    losses_.push_back(loss);
    if (std::ssize(losses_) > solver_.average_loss) losses_.pop_front();
  }

  double loss() const {
    return std::accumulate(losses_.begin(), losses_.end(), 0.0) / static_cast<double>(losses_.size());
  }

  Evaluation test(int64_t iteration) {
    if (setup_.evaluators.empty()) return {};
    Evaluation evaluation = engine_.trace().time(Activity::test, [&] {
      const AveragedStatistics averaged(engine_);
      Evaluation result = evaluate_all(setup_.evaluators, skips_);
      if (best_ && iteration > 0) keep_if_best(iteration, result);
      await_leader();
      return result;
    });
    if (metrics_) metrics_->add_test(iteration, evaluation.outputs, evaluation.metrics.overall);
    observer_.on_test(iteration, evaluation);
    return evaluation;
  }

  void keep_if_best(int64_t iteration, const Evaluation& evaluation) {
    std::optional<Metadata> notes = best_->consider(iteration, evaluation);
    if (!notes) return;
    ModelDefinition definition = setup_.definition();
    definition.notes = *std::move(notes);
    write_model(best_->path(), definition, TensorStream::of(weights()));
  }

  /// Else the others' next step would seem to wait for a slow rank 0.
  void await_leader() { engine_.ranks().gather_all({}); }

  void save_checkpoint(int64_t iteration) {
    engine_.trace().time(Activity::checkpoint, [&] {
      const Metadata metadata = {{kSettingsKey, setup_.settings.to_json()},
                                 {kLossesKey, fmt::to_string(fmt::join(losses_, " "))},
                                 {kSkippedKey, skips_.save()}};
      save_state(engine_, CheckpointStore(setup_.directory.path()), iteration, metadata);
      save_trace();
      await_leader();
    });
  }

  void save_trace() const {
    const int rank = engine_.ranks().rank();
    const int64_t first = setup_.first_iteration();
    const std::filesystem::path folder = setup_.directory.path() / "traces";
    create_folder(folder);
    write_file(folder / fmt::format("from-{}-rank-{}.json", first, rank),
               engine_.trace().to_json(rank, setup_.settings.hosts[rank], first));
  }

  TensorMap weights() const {
    TensorMap weights;
    for (const Variable& variable : engine_.variables({Variable::Role::parameter, Variable::Role::statistic})) {
      weights[variable.name] = engine_.backend().read(variable.name);
    }
    return weights;
  }

  void save_model() {
    const AveragedStatistics averaged(engine_);
    if (leads()) setup_.directory.write_models(setup_.definition(), weights());
  }

  TrainingResult finish() {
    engine_.trace().time(Activity::checkpoint, [&] { save_model(); });
    TrainingResult result = {.loss = loss(),
                             .test = test(solver_.iterations),
                             .skipped = skips_.size(),
                             .time = engine_.trace().total(),
                             .model = setup_.directory.path() / kModelFileName,
                             .best = best_ ? best_->record() : std::nullopt};
    if (result.time.iterations > 0) save_trace();
    engine_.ranks().sum(result.time.seconds);
    for (double& seconds : result.time.seconds) seconds /= engine_.ranks().size();
    return result;
  }

  Setup& setup_;
  const caffe::Solver& solver_;
  Engine& engine_;
  const TrainingObserver& observer_;
  SkipList skips_;
  std::optional<MetricsLog> metrics_;  ///< On rank 0.
  std::optional<BestModel> best_;      ///< Likewise.
  std::deque<double> losses_;
};

}  // namespace

TrainingResult train(Setup& setup, const TrainingObserver& observer) { return Trainer(setup, observer).run(); }

}  // namespace convoy
