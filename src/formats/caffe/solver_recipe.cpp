#include "formats/caffe/solver_recipe.h"

#include <algorithm>
#include <functional>

#include "core/names.h"

namespace convoy::caffe {
namespace {

using Rule = Optimizer::Rule;
using Policy = Schedule::Policy;

class RecipeReader : SolverFields {
 public:
  explicit RecipeReader(const SolverFields& fields) : SolverFields(fields) {}

  Recipe read() const {
    Recipe recipe{.optimizer = optimizer(),
                  .schedule = schedule(),
                  .weight_decay = not_negative("weight_decay", spec.weight_decay()),
                  .regularizer = choice<Regularizer>("regularization_type", spec.regularization_type()),
                  .clip_norm = spec.clip_gradients(),
                  .accumulation = at_least(1, "iter_size", spec.iter_size()),
                  .label_smoothing = fraction("label_smoothing", spec.label_smoothing()),
                  .sync_batch_norm = spec.sync_batch_norm()};
    recipe.trust = trust(recipe.optimizer.rule == Rule::lars);
    if (spec.has_moving_average_fraction()) {
      recipe.statistics_keep = fraction("moving_average_fraction", spec.moving_average_fraction());
    }
    return recipe;
  }

 private:
  std::string type() const {
    return std::string(spec.has_solver_type() ? proto::SolverParameter::SolverType_Name(spec.solver_type())
                                              : spec.type());
  }

  Optimizer optimizer() const {
    require(!spec.has_type() || !spec.has_solver_type(), "solver_type", "is the old form of type; give only one");
    Optimizer optimizer{.rule = choice<Rule>("type", type()),
                        .momentum = fraction("momentum", spec.momentum()),
                        .epsilon = spec.delta()};
    const Rule rule = optimizer.rule;
    const bool blends = rule == Rule::rmsprop_warmup;
    // Caffe's own types default to none, even Adam.
    if (!spec.has_momentum() && (rule == Rule::adamw || rule == Rule::lars || blends)) optimizer.momentum = 0.9F;
    if (rule == Rule::adagrad || rule == Rule::rmsprop) {
      require(spec.momentum() == 0, "momentum", "must be 0 with " + type());
    }
    if (uses("delta", rule != Rule::sgd && rule != Rule::nesterov && rule != Rule::lars, type())) {
      not_negative("delta", spec.delta());
    }
    if (uses("rms_decay", rule == Rule::rmsprop || blends, type())) {
      optimizer.square_decay = fraction("rms_decay", spec.rms_decay());
    }
    if (uses("momentum2", optimizer.is_adam(), type()))
      optimizer.square_decay = fraction("momentum2", spec.momentum2());
    if (uses("rms_lr", blends, type())) optimizer.blend.rate = not_negative("rms_lr", spec.rms_lr());
    if (uses("rms_center", blends, type())) optimizer.blend.centre = not_negative("rms_center", spec.rms_center());
    if (uses("rms_period", blends, type())) optimizer.blend.period = positive("rms_period", spec.rms_period());
    return optimizer;
  }

  Schedule schedule() const {
    require(spec.has_base_lr() || is_written("base_lr"), "base_lr", "is missing");
    Schedule schedule{.policy = choice<Policy>("lr_policy", spec.lr_policy()),
                      .base = not_negative("base_lr", spec.base_lr())};
    if (spec.has_base_batch_size())
      schedule.relative.base_batch = at_least(1, "base_batch_size", spec.base_batch_size());
    const Policy policy = schedule.policy;
    const std::string setting = fmt::format("lr_policy \"{}\"", spec.lr_policy());
    add_steps(schedule, setting);
    if (uses("gamma", policy != Policy::fixed && !schedule.follows_length(), setting) &&
        uses("gamma", schedule.factors.empty(), "step_factors")) {
      // Only a negative gamma makes the sigmoid fall.
      schedule.gamma = policy == Policy::sigmoid ? spec.gamma() : not_negative("gamma", spec.gamma());
    }
    if (uses("power", policy == Policy::inv || policy == Policy::poly, setting)) schedule.power = spec.power();
    if (uses("stepsize", policy == Policy::step || policy == Policy::sigmoid, setting)) {
      schedule.step_size = at_least(1, "stepsize", spec.stepsize());
    }
    if (uses("min_lr", schedule.follows_length(), setting)) schedule.end = not_negative("min_lr", spec.min_lr());
    add_warmup(schedule);
    return schedule;
  }

  void add_steps(Schedule& schedule, const std::string& setting) const {
    const bool has_steps = schedule.policy == Policy::multistep;
    if (uses("stepvalue", has_steps, setting)) {
      // Caffe takes the steps in the order given, and at most one in an iteration.
      for (const int64_t step : spec.stepvalue()) {
        schedule.steps.push_back(std::max(step, schedule.steps.empty() ? 0 : schedule.steps.back() + 1));
      }
    }
    std::vector<float>& epochs = schedule.relative.step_epochs;
    if (uses("step_epochs", has_steps, setting)) {
      for (const float epoch : spec.step_epochs()) epochs.push_back(not_negative("step_epochs", epoch));
      require(epochs.empty() || schedule.steps.empty(), "step_epochs", "takes the place of stepvalue; give only one");
      require(std::ranges::adjacent_find(epochs, std::greater_equal()) == epochs.end(), "step_epochs", "must rise");
    }
    if (uses("step_factors", has_steps, setting) && !spec.step_factors().empty()) {
      for (const float factor : spec.step_factors()) schedule.factors.push_back(not_negative("step_factors", factor));
      const size_t needed = std::max(schedule.steps.size(), epochs.size()) + 1;
      require(schedule.factors.size() == needed, "step_factors",
              fmt::format("needs one value for the start and one for each step: {}, not {}", needed,
                          schedule.factors.size()));
    }
  }

  /// Intel and NVIDIA each have a spelling.
  void add_warmup(Schedule& schedule) const {
    const bool ramps = spec.has_rampup_interval();
    require(!ramps || !is_written("warmup_iter"), "rampup_interval", "means warmup_iter; give only one");
    if (spec.has_warmup_epochs()) {
      require(!ramps && !is_written("warmup_iter"), "warmup_epochs",
              "takes the place of warmup_iter and rampup_interval; give only one");
      schedule.relative.warmup_epochs = not_negative("warmup_epochs", spec.warmup_epochs());
    } else {
      schedule.warmup = ramps ? at_least(0, "rampup_interval", spec.rampup_interval())
                              : at_least(0, "warmup_iter", spec.warmup_iter());
    }
    const bool warms = schedule.warmup > 0 || schedule.relative.warmup_epochs > 0;
    if (uses("rampup_lr", ramps && warms, "no rampup_interval")) {
      schedule.warmup_start = not_negative("rampup_lr", spec.rampup_lr());
    }
    if (uses("warmup_start_lr", !ramps && warms, "no warmup_iter or warmup_epochs")) {
      schedule.warmup_start = not_negative("warmup_start_lr", spec.warmup_start_lr());
    }
  }

  Trust trust(bool is_lars) const {
    require(!spec.larc() || !spec.local_lr_auto(), "larc", "and local_lr_auto exclude each other");
    require(!is_lars || (!spec.larc() && !spec.local_lr_auto()), "type", "LARS excludes larc and local_lr_auto");
    Trust trust;
    if (uses("trust_coefficient", is_lars, type())) {
      trust = {Trust::Policy::scale, positive("trust_coefficient", spec.trust_coefficient())};
    }
    if (uses("local_gw_ratio", spec.local_lr_auto(), "local_lr_auto off")) {
      trust = {Trust::Policy::scale, positive("local_gw_ratio", spec.local_gw_ratio()), spec.weight_decay()};
    }
    if (uses("larc_eta", spec.larc(), "larc off")) trust.coefficient = positive("larc_eta", spec.larc_eta());
    if (uses("larc_policy", spec.larc(), "larc off")) {
      trust.policy = value_named_like<Trust::Policy>(spec.larc_policy()).value_or(Trust::Policy::none);
      require(trust.policy != Trust::Policy::none, "larc_policy",
              fmt::format("must be scale, clip or gradient, not \"{}\"", spec.larc_policy()));
    }
    return trust;
  }
};

}  // namespace

Recipe read_recipe(const SolverFields& fields) { return RecipeReader(fields).read(); }

proto::SolverParameter to_spec(const Recipe& recipe) {
  proto::SolverParameter spec;
  spec.set_type(name_of(recipe.optimizer.rule));
  spec.set_momentum(recipe.optimizer.momentum);
  spec.set_delta(recipe.optimizer.epsilon);
  if (recipe.optimizer.rule == Rule::adam) spec.set_momentum2(recipe.optimizer.square_decay);
  if (recipe.optimizer.rule == Rule::rmsprop) spec.set_rms_decay(recipe.optimizer.square_decay);
  spec.set_lr_policy(name_of(recipe.schedule.policy));
  spec.set_base_lr(recipe.schedule.base);
  spec.set_gamma(recipe.schedule.gamma);
  spec.set_power(recipe.schedule.power);
  spec.set_stepsize(static_cast<int32_t>(recipe.schedule.step_size));
  for (const int64_t step : recipe.schedule.steps) spec.add_stepvalue(static_cast<int32_t>(step));
  spec.set_warmup_iter(static_cast<int32_t>(recipe.schedule.warmup));
  spec.set_warmup_start_lr(recipe.schedule.warmup_start);
  spec.set_weight_decay(recipe.weight_decay);
  spec.set_regularization_type(name_of(recipe.regularizer));
  spec.set_clip_gradients(recipe.clip_norm);
  spec.set_iter_size(static_cast<int32_t>(recipe.accumulation));
  return spec;
}

}  // namespace convoy::caffe
