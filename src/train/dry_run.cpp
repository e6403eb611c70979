#include "train/dry_run.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <sstream>

#include "data/scan.h"
#include "formats/caffe/file_kind.h"
#include "graph/training.h"
#include "graph/zoo/zoo.h"
#include "storage/files.h"
#include "storage/uri.h"
#include "train/file_kinds.h"
#include "train/net_inputs.h"
#include "train/setup.h"
#include "train/synthetic.h"
#include "train/validation.h"
#include "train/weights.h"

namespace convoy {
namespace {

/// Rank 0 of a job whose other ranks are imagined to be just like it.
class Rehearsal final : public Collective {
 public:
  explicit Rehearsal(int size) : size_(size) {}

  int rank() const override { return 0; }
  int size() const override { return size_; }
  void sum(std::span<float> values) override { multiply(values); }
  void sum(std::span<double> values) override { multiply(values); }
  std::vector<std::string> gather_all(const std::string& bytes) override { return std::vector(size_, bytes); }

 private:
  template <typename T>
  void multiply(std::span<T> values) const {
    for (T& value : values) value *= static_cast<T>(size_);
  }

  int size_;
};

/// Calls `body`, and returns the lines of the InputError that it throws, if it does.
std::vector<std::string> faults_of(const std::function<void()>& body) {
  std::vector<std::string> faults;
  try {
    body();
  } catch (const InputError& error) {
    std::istringstream lines(error.what());
    for (std::string line; std::getline(lines, line);) faults.push_back(line);
  }
  return faults;
}

bool mentions_input(const std::string& fault, const Net& net) {
  for (const Feed& feed : net.feeds) {
    for (const Feed::Column& column : feed.columns) {
      if (fault.find(fmt::format("bottom \"{}\"", column.input)) != std::string::npos) return true;
    }
  }
  return false;
}

class Checker {
 public:
  Checker(Request request, const Context& context) : request_(std::move(request)), context_(context) {}

  DryRun check(const std::string& file) && {
    attempt([&] {
      classify(file);
      Problem problem =
          read_problem(request_, context_.notify, [this](const std::string& absence) { add_problem(absence); });
      fit(problem);
      request_.solver.empty() ? check_net(problem) : check_solver(problem);
    });
    if (!request_.solver.empty() || !request_.out.empty())
      attempt([&] { RunDirectory(request_.out, RunKind::net, context_); });
    return std::move(result_);
  }

 private:
  void attempt(const std::function<void()>& body) {
    for (const std::string& fault : faults_of(body)) add_problem(fault);
  }

  void add_problem(const std::string& problem) {
    if (std::ranges::count(result_.problems, problem) == 0) result_.problems.push_back(problem);
  }

  void classify(const std::string& file) {
    if (file.empty()) return;
    const bool is_solver = !zoo::has(file) && is_there(path_of(file)) && !is_model(path_of(file)) &&
                           !is_onnx(path_of(file)) && caffe::kind_of(path_of(file)) == caffe::FileKind::solver;
    if (!is_solver && !(request_.net.empty() && request_.model.empty())) {
      throw InputError("{}: this is not a solver, so --net and --model have no use beside it", file);
    }
    (is_solver ? request_.solver : request_.model) = file;
  }

  /// A net that cannot be fitted to its data is checked as it is, which finds more, unless it needs a loss.
  void fit(Problem& problem) {
    if (!faults_of([&] { problem.training_net(); }).empty()) return;
    const Net net = problem.training_net();
    if (request_.data.empty() && !(names_sources(net) && sources_exist(net))) return;
    if (!has_labels(problem, request_)) {
      // Such data are only good for prediction, so that net stands for both phases.
      fit_for_prediction(problem, request_, context_.notify);
      problem.change_nets(
          [predicting = problem.testing_net()](const Net& /*own*/, Phase /*any*/) { return predicting; });
      return;
    }

    Problem fitted = problem;
    try {
      fitting_.emplace(fit_for_training(fitted, request_, context_.notify));
      problem = std::move(fitted);
    } catch (const InputError&) {
      if (problem.kind != Problem::Kind::caffe || stated_shapes(net)) throw;
      attempt([] { throw; });
    }
  }

  void check_weights(const Problem& problem, const Graph& graph) {
    attempt([&] {
      fitting_ ? load_weights(problem, graph, *fitting_, context_.notify)
               : load_weights(problem.solver.weights, graph, context_.notify);
    });
  }

  void check_solver(const Problem& problem) {
    const Net net = problem.training_net();
    if (const std::optional<Graph> graph = check_phase(net, request_.data, true)) {
      attempt([&] { gradient_graph(*graph); });
      check_weights(problem, *graph);
    }
    for (const TestSet& set : test_sets(request_, problem, net, context_.notify)) {
      check_phase(set.net, set.replacement, true);
    }
    if (result_.problems.empty()) result_.memory_bytes = Setup(request_, context_).engine.memory_bytes();
  }

  /// The phases that the net has. One may be missing, if its only fault is that the other has all the data layers.
  std::map<Phase, Net> read_phases(const Problem& problem) {
    std::map<Phase, Net> nets;
    std::vector<std::string> faults;
    for (const Phase phase : {Phase::train, Phase::test}) {
      std::ranges::copy(faults_of([&] { nets.emplace(phase, problem.read_net(phase)); }), std::back_inserter(faults));
    }
    const auto lacks_input = [&](const std::string& fault) { return mentions_input(fault, nets.begin()->second); };
    if (nets.size() == 1 && std::ranges::all_of(faults, lacks_input)) {
      context_.notify(fmt::format("the net is only for {}", nets.contains(Phase::train) ? "training" : "testing"));
    } else {
      for (const std::string& fault : faults) add_problem(fault);
    }
    return nets;
  }

  void check_net(const Problem& problem) {
    std::optional<Graph> first;
    for (const auto& [phase, net] : read_phases(problem)) {
      const bool takes_val = phase == Phase::test && (!request_.val.empty() || names_sources(net));
      const std::string& data = takes_val ? request_.val : request_.data;
      std::optional<Graph> graph = check_phase(net, data, names_sources(net) || !data.empty());
      if (!first) first = std::move(graph);
    }
    if (!first) return;

    check_weights(problem, *first);
    if (fitting_ && request_.epochs && result_.problems.empty()) {
      result_.memory_bytes = Setup(request_, context_).engine.memory_bytes();
      return;
    }
    if (fitting_) first = as_trained(*first, *fitting_, request_, context_.notify);
    Engine engine(context_);
    if (has_loss(*first) && std::ranges::any_of(first->variables(), &Variable::learns)) {
      const Stepper stepper(engine, *first, problem.solver.recipe, context_.ranks.size(), 0);
    } else {
      engine.compile(*first);
    }
    result_.memory_bytes = engine.memory_bytes();
  }

  /// Checks a phase and its data, and returns its graph if there are shapes to build it for.
  std::optional<Graph> check_phase(const Net& net, const std::string& replacement, bool needs_data) {
    std::optional<int64_t> batch = request_.batch;
    if (request_.global_batch) batch = local_batch(*request_.global_batch, context_.ranks);
    std::optional<ShapeMap> shapes = stated_shapes(net, batch);
    if (needs_data || !shapes) {
      attempt([&] {
        const Dataset dataset(net, replacement, context_.notify);
        shapes = dataset.input_shapes(batch.value_or(own_batch(net)));
        for (const std::string& problem : scan(dataset, request_.skip_bad.value_or(0)).problems) add_problem(problem);
      });
    }
    if (!shapes && replacement.empty() && !sources_exist(net)) {
      shapes = assumed_shapes(net, batch.value_or(own_batch(net)), context_.notify);
    }
    std::optional<Graph> graph;
    if (shapes) attempt([&] { describe(graph.emplace(net.build(*shapes))); });
    return graph;
  }

  void describe(const Graph& graph) {
    if (!result_.parameters) result_.parameters = graph.parameter_count();
    for (const Value& value : graph.values()) {
      const auto is_listed = [&](const auto& blob) { return blob.first == value.name; };
      if (value.name.empty() || std::ranges::any_of(result_.blobs, is_listed)) continue;
      result_.blobs.emplace_back(value.name, graph.shape(graph.find(value.name)));
    }
  }

  Request request_;
  const Context& context_;
  DryRun result_;
  std::optional<Fitting> fitting_;
};

}  // namespace

DryRun dry_run(const std::string& file, Request request, int ranks, const ContextRequest& wanted,
               const Notify& notify) {
  Rehearsal rehearsal(ranks);
  std::optional<Context> context;
  const std::vector<std::string> faults =
      faults_of([&] { Engine{context.emplace(claim_context(rehearsal, wanted, notify))}; });
  // The rest can be checked without the device, as on a login node.
  if (!faults.empty()) context.emplace(claim_context(rehearsal, {.threads = wanted.threads}, notify));
  DryRun result = Checker(std::move(request), context.value()).check(file);
  result.problems.insert(result.problems.begin(), faults.begin(), faults.end());
  return result;
}

}  // namespace convoy
