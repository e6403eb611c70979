#include "formats/caffe/solver.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "core/names.h"
#include "formats/caffe/definition.h"
#include "formats/caffe/files.h"
#include "formats/caffe/text.h"

namespace convoy::caffe {
namespace {

namespace fs = std::filesystem;
using Rule = Optimizer::Rule;
using Policy = Schedule::Policy;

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

/// Makes a Solver of a SolverParameter, noting each problem against the line or the override that it comes from.
class SolverReader {
 public:
  explicit SolverReader(const fs::path& file) : file_(file) { text_.read(file, FileKind::solver, spec_); }
  explicit SolverReader(const Recipe& recipe) : spec_(to_spec(recipe)) {}

  Solver read(const SolverOptions& options, const Notify& notify) && {
    for (const std::string& assignment : options.overrides) {
      const std::string field = text_.set(assignment, spec_);
      if (field == "type") spec_.clear_solver_type();
      if (field == "solver_type") spec_.clear_type();
    }
    Solver solver = settings();
    if (options.read_nets && (!file_.empty() || train_net_count() > 0)) read_nets(solver);
    findings_.report(notify, options.on_absence);
    return solver;
  }

 private:
  void require(bool holds, const std::string& field, std::string_view what) {
    if (!holds) findings_.problem(text_.where(spec_, field), fmt::format("{} {}", field, what));
  }

  int64_t at_least(int64_t least, const std::string& field, int64_t value) {
    require(value >= least, field, fmt::format("must be at least {}, not {}", least, value));
    return value;
  }

  float fraction(const std::string& field, float value) {
    require(value >= 0 && value < 1, field, fmt::format("must be at least 0 and below 1, not {}", value));
    return value;
  }

  template <typename Enum>
  Enum choice(const std::string& field, const std::string& value) {
    constexpr auto kNames = names_of(Enum{});
    const auto* found = std::ranges::find_if(kNames, [&](std::string_view name) { return same_word(name, value); });
    require(found != kNames.end(), field, fmt::format("must be one of {}, not \"{}\"", fmt::join(kNames, ", "), value));
    return found != kNames.end() ? static_cast<Enum>(found - kNames.begin()) : Enum{};
  }

  /// Returns `is_used`.
  bool uses(const std::string& field, bool is_used, std::string_view setting) {
    if (!is_used && text_.is_written(spec_, field)) {
      findings_.notice(text_.where(spec_, field), fmt::format("{} has no effect with {}", field, setting));
    }
    return is_used;
  }

  Optimizer optimizer() {
    require(!spec_.has_type() || !spec_.has_solver_type(), "solver_type", "is the old form of type; give only one");
    const std::string type(spec_.has_solver_type() ? proto::SolverParameter::SolverType_Name(spec_.solver_type())
                                                   : spec_.type());
    Optimizer optimizer{.rule = choice<Rule>("type", type), .epsilon = spec_.delta()};
    const Rule rule = optimizer.rule;
    optimizer.momentum = fraction("momentum", spec_.momentum());
    if (rule == Rule::adagrad || rule == Rule::rmsprop) {
      require(spec_.momentum() == 0, "momentum", "must be 0 with " + type);
    }
    if (uses("delta", rule != Rule::sgd && rule != Rule::nesterov, type)) {
      require(spec_.delta() >= 0, "delta", "must not be negative");
    }
    if (uses("rms_decay", rule == Rule::rmsprop, type))
      optimizer.square_decay = fraction("rms_decay", spec_.rms_decay());
    if (uses("momentum2", rule == Rule::adam, type)) optimizer.square_decay = fraction("momentum2", spec_.momentum2());
    return optimizer;
  }

  Schedule schedule() {
    require(spec_.has_base_lr() || text_.is_written(spec_, "base_lr"), "base_lr", "is missing");
    require(spec_.base_lr() >= 0, "base_lr", "must not be negative");
    Schedule schedule{.policy = choice<Policy>("lr_policy", spec_.lr_policy()), .base = spec_.base_lr()};
    const Policy policy = schedule.policy;
    const std::string setting = fmt::format("lr_policy \"{}\"", spec_.lr_policy());
    if (uses("gamma", policy != Policy::fixed && policy != Policy::poly, setting)) {
      schedule.gamma = spec_.gamma();
      // Only a negative gamma makes the sigmoid fall.
      require(policy == Policy::sigmoid || schedule.gamma >= 0, "gamma", "must not be negative");
    }
    if (uses("power", policy == Policy::inv || policy == Policy::poly, setting)) schedule.power = spec_.power();
    if (uses("stepsize", policy == Policy::step || policy == Policy::sigmoid, setting)) {
      schedule.step_size = at_least(1, "stepsize", spec_.stepsize());
    }
    if (uses("stepvalue", policy == Policy::multistep, setting)) {
      // Caffe takes the steps in the order given, and at most one in an iteration.
      for (const int64_t step : spec_.stepvalue()) {
        schedule.steps.push_back(std::max(step, schedule.steps.empty() ? 0 : schedule.steps.back() + 1));
      }
    }
    add_warmup(schedule);
    return schedule;
  }

  /// Intel and NVIDIA each have a spelling.
  void add_warmup(Schedule& schedule) {
    const bool ramps = spec_.has_rampup_interval();
    require(!ramps || !text_.is_written(spec_, "warmup_iter"), "rampup_interval", "means warmup_iter; give only one");
    schedule.warmup = ramps ? at_least(0, "rampup_interval", spec_.rampup_interval())
                            : at_least(0, "warmup_iter", spec_.warmup_iter());
    const auto start_from = [&](const std::string& field, float rate) {
      require(rate >= 0, field, "must not be negative");
      schedule.warmup_start = rate;
    };
    if (uses("rampup_lr", ramps && schedule.warmup > 0, "no rampup_interval"))
      start_from("rampup_lr", spec_.rampup_lr());
    if (uses("warmup_start_lr", !ramps && schedule.warmup > 0, "no warmup_iter")) {
      start_from("warmup_start_lr", spec_.warmup_start_lr());
    }
  }

  Trust trust() {
    require(!spec_.larc() || !spec_.local_lr_auto(), "larc", "and local_lr_auto exclude each other");
    Trust trust;
    if (uses("local_gw_ratio", spec_.local_lr_auto(), "local_lr_auto off")) {
      require(spec_.local_gw_ratio() > 0, "local_gw_ratio", "must be above 0");
      trust = {Trust::Policy::scale, spec_.local_gw_ratio(), spec_.weight_decay()};
    }
    if (uses("larc_eta", spec_.larc(), "larc off")) {
      require(spec_.larc_eta() > 0, "larc_eta", "must be above 0");
      trust.coefficient = spec_.larc_eta();
    }
    if (uses("larc_policy", spec_.larc(), "larc off")) {
      const bool clips = same_word(spec_.larc_policy(), "clip");
      require(clips || same_word(spec_.larc_policy(), "scale"), "larc_policy",
              fmt::format("must be scale or clip, not \"{}\"", spec_.larc_policy()));
      trust.policy = clips ? Trust::Policy::clip : Trust::Policy::scale;
    }
    return trust;
  }

  /// In a folder, snapshots are named after the solver's file.
  std::string snapshot_prefix() const {
    const fs::path prefix = spec_.snapshot_prefix();
    std::error_code ignored;
    if (prefix.empty() || (prefix.has_filename() && !fs::is_directory(prefix, ignored))) return prefix.string();
    return (prefix / (file_.empty() ? "solver" : file_.stem())).string();
  }

  Solver settings() {
    require(spec_.weight_decay() >= 0, "weight_decay", "must not be negative");
    Solver solver{
        .recipe{.optimizer = optimizer(),
                .schedule = schedule(),
                .weight_decay = spec_.weight_decay(),
                .regularizer = choice<Regularizer>("regularization_type", spec_.regularization_type()),
                .clip_norm = spec_.clip_gradients(),
                .accumulation = at_least(1, "iter_size", spec_.iter_size()),
                .trust = trust()},
        .iterations = at_least(0, "max_iter", spec_.max_iter()),
        .display_interval = at_least(0, "display", spec_.display()),
        .average_loss = at_least(1, "average_loss", spec_.average_loss()),
        .test_interval = at_least(0, "test_interval", spec_.test_interval()),
        .test_at_start = spec_.test_initialization(),
        .snapshot_interval = at_least(0, "snapshot", spec_.snapshot()),
        .snapshot_prefix = snapshot_prefix(),
        .snapshot_at_end = spec_.snapshot_after_train(),
        .snapshot_as_hdf5 = spec_.snapshot_format() == proto::SolverParameter::HDF5,
        .asks_for_gpu = spec_.has_solver_mode() && spec_.solver_mode() == proto::SolverParameter::GPU,
    };
    for (const int batches : spec_.test_iter()) solver.test_iterations.push_back(at_least(0, "test_iter", batches));
    if (spec_.random_seed() >= 0) solver.seed = spec_.random_seed();
    for (const std::string& list : spec_.weights()) {
      for (const auto item : std::views::split(list, ',')) {
        std::string path(item.begin(), item.end());
        path.erase(0, path.find_first_not_of(' ')).erase(path.find_last_not_of(' ') + 1);
        if (!path.empty()) solver.weights.push_back(locate(path, file_).value_or(path));
      }
    }
    return solver;
  }

  int train_net_count() const {
    const std::array given{spec_.has_net(), spec_.has_net_param(), spec_.has_train_net(), spec_.has_train_net_param()};
    return static_cast<int>(std::ranges::count(given, true));
  }

  /// Published solvers often name the net by the folder that it had on their author's machine, and lie beside it.
  Definition read_named(const std::string& field, const std::string& path) {
    const Location where = text_.where(spec_, field);
    if (const auto found = locate(path, file_)) return read_definition(*found, findings_);
    const fs::path beside = file_.parent_path() / fs::path(path).filename();
    if (std::error_code ignored; where.line == 0 || !fs::is_regular_file(beside, ignored)) {
      findings_.fail(where, fmt::format("{} \"{}\" is not in the working directory{}", field, path,
                                        file_.empty() ? "" : ", nor in the solver's folder or any above it"));
    }
    findings_.notice(where, fmt::format("{} \"{}\" is not there, so {} is read", field, path, beside.string()));
    return read_definition(beside, findings_);
  }

  Definition train_definition() {
    if (train_net_count() != 1) {
      findings_.fail(text_.where(spec_), "give exactly one of net, net_param, train_net and train_net_param");
    }
    if (spec_.has_net()) return read_named("net", spec_.net());
    if (spec_.has_train_net()) return read_named("train_net", spec_.train_net());
    return define(spec_.has_net_param() ? spec_.net_param() : spec_.train_net_param(), text_, findings_);
  }

  /// In Caffe's order: those written out, those in files, and then the common net for each test_iter that is left.
  std::vector<Definition> test_definitions(const Definition& common) {
    constexpr int kMaxTestNets = 64;
    const int wanted = spec_.test_iter_size();
    const int named = spec_.test_net_param_size() + spec_.test_net_size();
    if (wanted < named || (wanted > named && !spec_.has_net() && !spec_.has_net_param())) {
      require(false, "test_iter", fmt::format("is needed once for each test net: there are {} for {}", wanted, named));
      return {};
    }
    if (wanted > kMaxTestNets) {
      require(false, "test_iter", fmt::format("is beyond the limit of {} test nets", kMaxTestNets));
      return {};
    }
    require(spec_.test_state().empty() || spec_.test_state_size() == wanted, "test_state",
            "is needed once for each test net, or not at all");
    require(wanted == 0 || spec_.has_test_interval(), "test_interval", "is missing, though there is a test_iter");

    std::vector<Definition> definitions;
    for (const proto::NetParameter& net : spec_.test_net_param()) definitions.push_back(define(net, text_, findings_));
    for (const std::string& path : spec_.test_net()) definitions.push_back(read_named("test_net", path));
    definitions.resize(wanted, common);
    return definitions;
  }

  /// The solver's word goes before the net's, and that before the default phase.
  static proto::NetState state_of(proto::Phase phase, const Definition& net, const proto::NetState& solvers) {
    proto::NetState state;
    state.set_phase(phase);
    state.MergeFrom(net.state);
    state.MergeFrom(solvers);
    return state;
  }

  void read_nets(Solver& solver) {
    const Definition trained = train_definition();
    const proto::NetState training = state_of(proto::TRAIN, trained, spec_.train_state());
    solver.train_net = make_net(trained, training, trained, training, findings_);
    for (int i = 0; const Definition& tested : test_definitions(trained)) {
      const proto::NetState given = i < spec_.test_state_size() ? spec_.test_state(i++) : proto::NetState();
      solver.test_nets.push_back(make_net(tested, state_of(proto::TEST, tested, given), trained, training, findings_));
    }
  }

  fs::path file_;  ///< Empty if there is none.
  proto::SolverParameter spec_;
  Findings findings_;
  Prototxt text_{findings_};
};

}  // namespace

Solver read_solver(const fs::path& file, const SolverOptions& options, const Notify& notify) {
  return SolverReader(file).read(options, notify);
}

Solver make_solver(const Recipe& recipe, const SolverOptions& options, const Notify& notify) {
  return SolverReader(recipe).read(options, notify);
}

}  // namespace convoy::caffe
