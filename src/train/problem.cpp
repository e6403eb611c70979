#include "train/problem.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "checkpoint/model_file.h"
#include "formats/caffe/file_kind.h"
#include "formats/caffe/net.h"
#include "formats/onnx/read.h"
#include "graph/tuning.h"
#include "graph/zoo/pytorch.h"
#include "graph/zoo/zoo.h"
#include "storage/files.h"
#include "storage/uri.h"
#include "train/file_kinds.h"
#include "train/inference.h"
#include "train/snapshot.h"
#include "train/usage.h"

namespace convoy {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> weight_files(const std::string& list) {
  std::vector<fs::path> files;
  for (const std::string& name : split_uris(list)) {
    files.push_back(in_context("--weights", [&] { return path_of(name); }));
  }
  return files;
}

std::function<Net(Phase)> caffe_net(const std::string& name, const Notify& notify, const Notify& on_absence) {
  const fs::path file = path_of(name);
  if (!is_there(file)) {
    throw InputError("{}: there is no such file, nor such a built-in net; those are {}", name,
                     fmt::join(zoo::names(), ", "));
  }
  if (is_model(file)) throw InputError("{}: this is a trained model or a folder, not a net; try --model", name);
  switch (caffe::kind_of(file)) {
    case caffe::FileKind::solver:
      throw InputError("{}: this is a solver, not a net", name);
    case caffe::FileKind::binary:
      refuse_torch_archive(file);
      throw InputError("{}: a net is a .prototxt or .onnx file, and this is neither; weights go after --weights", name);
    case caffe::FileKind::net:
      break;
  }
  return [file, notify, on_absence](Phase phase) {
    Net net = caffe::read_net(file, {.phase = phase}, notify, on_absence);
    apply_deploy_usage(file, net);
    return net;
  };
}

std::function<Net(Phase)> onnx_net(const fs::path& file, onnx::Model model, const std::vector<std::string>& notices,
                                   const Notify& notify) {
  if (const auto usage = model.metadata.find(kUsageKey); usage != model.metadata.end()) {
    for (Net* net : {&model.train, &model.test}) in_context(file.string(), [&] { apply_usage(usage->second, *net); });
  }
  return [notices, notify, train = std::move(model.train), test = std::move(model.test)](Phase phase) {
    if (phase == Phase::test) return test;
    std::ranges::for_each(notices, notify);
    return train;
  };
}

std::function<Net(Phase)> stored_net(const fs::path& path, Model model) {
  return [path, train = std::move(model.train), test = std::move(model.test)](Phase phase) {
    if (phase == Phase::train && !train) throw InputError("{}: this model holds no net for training", path.string());
    if (phase == Phase::train) return *train;
    return test ? *test : for_inference(*train);
  };
}

void take_onnx(Problem& problem, const fs::path& file, const Notify& notify) {
  std::vector<std::string> notices;
  onnx::Model model = onnx::read(file, [&](const std::string& notice) { notices.push_back(notice); });
  problem.kind = Problem::Kind::onnx;
  problem.from_onnx = true;
  problem.pretrained = problem.pretrained || !look_untrained(model.weights);
  // Other weights go on top of the file's own, among which are constants that no state dict has.
  if (!model.weights.empty()) problem.solver.weights.insert(problem.solver.weights.begin(), file);
  problem.read_net = onnx_net(file, std::move(model), notices, notify);
}

void take_model(Problem& problem, const fs::path& path, Model model) {
  problem.kind = Problem::Kind::model;
  problem.from_onnx = model.from_onnx;
  problem.pretrained = true;
  problem.read_net = stored_net(path, std::move(model));
}

void take_built_in(Problem& problem, const std::string& name) {
  const bool for_state_dict = std::ranges::any_of(problem.solver.weights, is_state_dict);
  problem.kind = Problem::Kind::built_in;
  problem.read_net = [name, for_state_dict](Phase phase) {
    return for_state_dict ? zoo::net_for_state_dict(name, phase) : zoo::net(name, phase);
  };
}

std::optional<Model> model_of_weights(const Problem& problem) {
  const std::vector<fs::path>& files = problem.solver.weights;
  if (files.empty() || problem.kind == Problem::Kind::model || !is_model(files.back()) || !holds_net(files.back())) {
    return std::nullopt;
  }
  Model model = read_model(files.back());
  return model.test && !model.test->feeds.empty() ? std::optional(std::move(model)) : std::nullopt;
}

/// A run directory may well be called after the built-in net that was trained in it.
bool names_model(const Request& request) {
  if (request.model.empty()) return false;
  const fs::path path = path_of(request.model);
  return zoo::has(request.model) ? is_there(path / kModelFileName) : is_model(path);
}

caffe::Solver read_any_solver(const Request& request, const caffe::SolverOptions& options, const Notify& notify) {
  if (request.solver.empty()) {
    const std::string& name = request.net_or_model();
    // Training may yet choose another recipe, and says then which overrides have no effect on it.
    return caffe::make_solver(own_recipe(request), options, name.empty() ? notify : ignore_notice);
  }
  if (zoo::has(request.solver) && !is_there(request.solver)) {
    throw InputError("\"{0}\" is a built-in net, not a solver; try --net {0}", request.solver);
  }
  if (request.solver.ends_with(".onnx")) {
    throw InputError("{0}: this is a net, not a solver; try --net {0}", request.solver);
  }
  return caffe::read_solver(path_of(request.solver), options, notify);
}

}  // namespace

Net Problem::training_net() const { return solver.train_net ? *solver.train_net : read_net(Phase::train); }

Net Problem::testing_net() const { return solver.test_nets.empty() ? read_net(Phase::test) : solver.test_nets.front(); }

void Problem::change_nets(const std::function<Net(Net, Phase)>& change) {
  if (solver.train_net) solver.train_net = change(*solver.train_net, Phase::train);
  for (Net& net : solver.test_nets) net = change(net, Phase::test);
  read_net = [change, read = read_net](Phase phase) { return change(read(phase), phase); };
}

Recipe own_recipe(const Request& request) {
  const std::string& name = request.net_or_model();
  return zoo::has(name) && !names_model(request) ? zoo::recipe(name) : Recipe{.optimizer = {.momentum = 0.9F}};
}

Problem read_problem(const Request& request, const Notify& notify, const Notify& on_absence) {
  const std::string& name = request.net_or_model();
  const caffe::SolverOptions options = {
      .overrides = request.overrides, .read_nets = name.empty(), .on_absence = on_absence};
  Problem problem = {.solver = read_any_solver(request, options, notify)};

  if (names_model(request)) problem.solver.weights = {path_of(name)};
  if (!request.weights.empty()) problem.solver.weights = weight_files(request.weights);
  problem.pretrained = !problem.solver.weights.empty();

  if (names_model(request)) {
    take_model(problem, path_of(name), read_model(path_of(name)));
  } else if (zoo::has(name)) {
    take_built_in(problem, name);
  } else if (!name.empty() && is_onnx(path_of(name))) {
    take_onnx(problem, path_of(name), notify);
  } else if (!name.empty()) {
    problem.read_net = caffe_net(name, notify, on_absence);
  } else if (problem.solver.train_net) {
    // A solver that never tests may still name a net that has a test phase, and asking for one test brings that out.
    problem.read_net = [request, options, notify](Phase /*test*/) {
      caffe::SolverOptions testing = options;
      testing.overrides.insert(testing.overrides.end(), {"test_iter=1", "test_interval=0"});
      return read_any_solver(request, testing, notify).test_nets.at(0);
    };
  } else {
    throw InputError(
        "no net was named: give a solver file that has one, --net or --model{}",
        request.out.empty() && request.snapshot.empty() ? "" : ". To resume a run, repeat its whole command");
  }
  problem.snapshot = read_snapshot(request, problem.solver);
  return problem;
}

std::optional<Transform> transform_of_weights(const Problem& problem) {
  const std::optional<Model> model = model_of_weights(problem);
  return model ? std::optional(model->test.value().feeds[0].transform) : std::nullopt;
}

void adopt_model_of_weights(Problem& problem) {
  if (problem.kind != Problem::Kind::built_in || problem.solver.weights.size() != 1) return;
  std::optional<Model> model = model_of_weights(problem);
  if (!model || model->test.value().name != problem.testing_net().name) return;
  take_model(problem, problem.solver.weights[0], *std::move(model));
}

}  // namespace convoy
