#include "als/trainer.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "als/ranker.h"
#include "als/setup.h"
#include "launch/process.h"

namespace convoy::als {
namespace {

constexpr const char* kLossKey = "loss";  // In a checkpoint's metadata.
constexpr const char* kRemedy = "Scale the ratings or --alpha down, or raise --reg";

/// The loss of factors that are all zero, summed over this rank's ratings.
double loss_at_zero(const RatingsShare& ratings, const Hyperparameters& hyperparameters) {
  double sum = 0;
  for (int64_t block = 0; block < ratings.blocks(); ++block) {
    for (const Rating& rating : ratings.block(block)) {
      const double r = rating.value;
      sum += !hyperparameters.implicit ? r * r : r > 0 ? 1 + hyperparameters.alpha * r : 0;
    }
  }
  return sum;
}

Checkpointer::Subject subject_of(const Setup& setup, const Context& context) {
  return {.first_iteration = setup.first_iteration(),
          .state_bytes = setup.factor_bytes(),
          .copies_state = has_room_for_copy(setup.factor_bytes(), setup.memory_bytes, context),
          .gather_state = [&] { return factors_of(setup.model); },
          .remedy = kRemedy};
}

Outline outline_of(const Setup& setup) {
  return {.hyperparameters = setup.hyperparameters,
          .iterations = setup.settings.iterations,
          .first_iteration = setup.first_iteration(),
          .users = setup.model.users.factors.rows(),
          .items = setup.model.items.factors.rows(),
          .ratings = setup.ratings.total(),
          .memory_bytes = setup.memory_bytes,
          .read_seconds = process_age(),
          .out = setup.directory.path()};
}

class Trainer {
 public:
  Trainer(const Request& request, const Context& context, const Observer& observer)
      : request_(request),
        ranks_(context.ranks),
        observer_(observer),
        setup_(request, context),
        own_loss_at_zero_(loss_at_zero(setup_.ratings, setup_.hyperparameters)),
        control_({.subject = subject_of(setup_, context),
                  .metadata = [this] { return checkpoint_metadata(); },
                  .checkpoint_seconds = request.checkpoint_seconds,
                  .time_limit = request.time_limit},
                 setup_.directory, setup_.settings, context, trace_) {}

  Trained run() {
    start();
    const Outline outline = outline_of(setup_);
    observer_.on_start(outline);
    RunOutcome outcome = control_.run(
        {.iterate = [this] { iterate(); }, .write_model = [this] { save_model(); }, .test = [this] { test(); }});
    outcome.record = control_.finish_record();
    return {std::move(outcome), outline, loss_, std::move(last_test_)};
  }

 private:
  /// An iteration may take minutes, so the ranks vote after it.
  void iterate() {
    while (!control_.is_complete()) {
      if (control_.iteration() > 0) test();
      loss_ = step();
      control_.end_iteration();
      observer_.on_step(control_.iteration(), loss_);
      control_.log_training(loss_, NAN, {});

      Ballot ballot = control_.vote();
      ranks_.sum(ballot.votes);
      control_.obey(ballot);
    }
  }

  /// Returns the loss. The users' objective is all of it but for a constant and the items' regularization.
  double step() {
    const double of_items = solve(*setup_.item_step, users_, items_);
    const double of_users = solve(*setup_.user_step, items_, users_);
    double rest = trace_.time(Activity::compute, [&] { return own_loss_at_zero_ + setup_.item_step->penalty(items_); });
    trace_.time(Activity::peers, [&] { ranks_.sum(std::span(&rest, 1)); });
    if (!std::isfinite(of_items + of_users + rest)) {
      throw DivergedError("the loss is not finite in iteration {}, so training stopped. {}", control_.iteration() + 1,
                          kRemedy);
    }
    return (of_users + rest) / static_cast<double>(setup_.ratings.total());
  }

  /// The iterative solvers begin at a row's last factors, and zero is nearer to the answer than random ones are.
  double solve(HalfStep& half, const Factors& fixed, Factors& solved) const {
    if (control_.iteration() == 0) std::ranges::fill(solved.padded(), 0);
    return half.run(fixed, solved);
  }

  void start() {
    RunDirectory& directory = setup_.directory;
    if (directory.progress()) {
      const std::optional<Checkpoint> checkpoint = directory.take_checkpoint();
      restore(checkpoint, kUserFactors, users_);
      restore(checkpoint, kItemFactors, items_);
      loss_ = std::stod(directory.progress()->metadata.at(kLossKey));
    } else {
      users_.randomize(Random(setup_.hyperparameters.seed).fork("users"));
      if (setup_.settings.iterations == 0) items_.randomize(Random(setup_.hyperparameters.seed).fork("items"));
    }
    control_.open_directory();
    control_.start_recording({.command = "als",
                              .title = "ALS",
                              .samples_per_iteration = setup_.ratings.total(),
                              .settings = {{"data", request_.data}}});
  }

  Metadata checkpoint_metadata() const { return {{kLossKey, fmt::to_string(loss_)}}; }

  /// Only rank 0 has the checkpoint.
  void restore(const std::optional<Checkpoint>& checkpoint, const char* name, Factors& factors) {
    if (checkpoint) {
      const Tensor stored = checkpoint->file.read(name);
      if (stored.shape != Shape{factors.rows(), factors.width()}) {
        throw InputError("{}: \"{}\" has shape {}, which is not that of this run", checkpoint->file.path().string(),
                         name, stored.shape);
      }
      factors = Factors(stored);
    }
    std::vector<int64_t> starts(ranks_.size() + 1, factors.rows());
    starts[0] = 0;
    ranks_.gather_rows(factors[0], factors.pitch(), starts);
  }

  /// The test at an iteration comes after its checkpoint. Lists cost several iterations, so only the last test has
  /// them.
  void test() {
    if (!setup_.evaluator) return;
    last_test_ = trace_.time(Activity::test, [&] {
      if (!control_.is_complete()) return setup_.evaluator->score();
      setup_.item_step.reset();  // To make room for what the users have seen.
      setup_.user_step.reset();
      return setup_.evaluator->score_with_lists(
          RatingBlocks::of(setup_.ratings), request_.top_k.value_or(kDefaultListLength), [this] { control_.poll(); });
    });
    control_.log_test(last_test_->scores, {});
    observer_.on_test(control_.iteration(), *last_test_);
  }

  void save_model() const {
    if (!control_.leads()) return;
    setup_.directory.expect_held();
    write_model(setup_.directory.path() / kModelFileName, setup_.model);
  }

  const Request& request_;
  Collective& ranks_;
  const Observer& observer_;
  Setup setup_;
  Trace& trace_ = setup_.trace;
  Factors& users_ = setup_.model.users.factors;
  Factors& items_ = setup_.model.items.factors;
  double own_loss_at_zero_;
  RunControl control_;
  double loss_ = NAN;
  std::optional<Evaluation> last_test_;
};

}  // namespace

Trained train(const Request& request, const Context& context, const Observer& observer) {
  return Trainer(request, context, observer).run();
}

}  // namespace convoy::als
