#include "formats/caffe/solver.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "core/words.h"
#include "formats/caffe/definition.h"
#include "formats/caffe/files.h"
#include "formats/caffe/solver_recipe.h"
#include "storage/files.h"

namespace convoy::caffe {
namespace {

namespace fs = std::filesystem;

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
  /// In a folder, snapshots are named after the solver's file.
  std::string snapshot_prefix() const {
    const fs::path prefix = spec_.snapshot_prefix();
    if (prefix.empty() || (prefix.has_filename() && !is_folder(prefix))) return prefix.string();
    return (prefix / (file_.empty() ? "solver" : file_.stem())).string();
  }

  Solver settings() {
    Solver solver{
        .recipe = read_recipe(fields_),
        .iterations = fields_.at_least(0, "max_iter", spec_.max_iter()),
        .display_interval = fields_.at_least(0, "display", spec_.display()),
        .average_loss = fields_.at_least(1, "average_loss", spec_.average_loss()),
        .test_interval = fields_.at_least(0, "test_interval", spec_.test_interval()),
        .test_at_start = spec_.test_initialization(),
        .snapshot_interval = fields_.at_least(0, "snapshot", spec_.snapshot()),
        .snapshot_prefix = snapshot_prefix(),
        .snapshot_at_end = spec_.snapshot_after_train(),
        .snapshot_as_hdf5 = spec_.snapshot_format() == proto::SolverParameter::HDF5,
        .asks_for_gpu = spec_.has_solver_mode() && spec_.solver_mode() == proto::SolverParameter::GPU,
    };
    for (const int batches : spec_.test_iter())
      solver.test_iterations.push_back(fields_.at_least(0, "test_iter", batches));
    if (spec_.random_seed() >= 0) solver.seed = spec_.random_seed();
    for (const std::string& list : spec_.weights()) {
      for (const auto item : std::views::split(list, ',')) {
        const std::string path(trimmed(std::string_view(item.begin(), item.end()), " "));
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
    if (where.line == 0 || !is_file(beside)) {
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
      fields_.require(false, "test_iter",
                      fmt::format("is needed once for each test net: there are {} for {}", wanted, named));
      return {};
    }
    if (wanted > kMaxTestNets) {
      fields_.require(false, "test_iter", fmt::format("is beyond the limit of {} test nets", kMaxTestNets));
      return {};
    }
    fields_.require(spec_.test_state().empty() || spec_.test_state_size() == wanted, "test_state",
                    "is needed once for each test net, or not at all");
    fields_.require(wanted == 0 || spec_.has_test_interval(), "test_interval",
                    "is missing, though there is a test_iter");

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
  SolverFields fields_{spec_, text_, findings_};
};

}  // namespace

Solver read_solver(const fs::path& file, const SolverOptions& options, const Notify& notify) {
  return SolverReader(file).read(options, notify);
}

Solver make_solver(const Recipe& recipe, const SolverOptions& options, const Notify& notify) {
  return SolverReader(recipe).read(options, notify);
}

}  // namespace convoy::caffe
