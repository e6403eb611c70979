#include "train/validation.h"

#include <algorithm>

#include "train/inference.h"
#include "train/net_inputs.h"

namespace convoy {
namespace {

bool same_sources(const Net& a, const Net& b) {
  return std::ranges::equal(a.feeds, b.feeds, {}, &Feed::source, &Feed::source);
}

}  // namespace

Net inference_net(const Problem& problem, const Net& training, const Notify& notify) {
  try {
    return problem.testing_net();
  } catch (const InputError& error) {
    const std::string_view causes = error.what();
    notify(fmt::format("the net has no test phase of its own ({}), so the one for training stands in, without dropout",
                       causes.substr(0, causes.find('\n'))));
    return for_inference(training);
  }
}

std::vector<TestSet> test_sets(const Request& request, const Problem& problem, const Net& training,
                               const Notify& notify) {
  const caffe::Solver& solver = problem.solver;
  if (!request.val.empty()) {
    if (solver.test_nets.size() > 1)
      notify("--val is scored by the solver's first test net, and the others are not run");
    return {{.net = inference_net(problem, training, notify), .replacement = request.val}};
  }

  std::vector<TestSet> sets;
  sets.reserve(solver.test_nets.size());
  for (const Net& net : solver.test_nets) sets.push_back({.net = net});
  if (!solver.train_net && (request.solver.empty() || !solver.test_iterations.empty())) {
    Net net = inference_net(problem, training, notify);
    if (names_sources(net) && (!solver.test_iterations.empty() || !same_sources(net, training))) {
      sets.push_back({.net = std::move(net)});
    }
  }
  for (size_t i = 0; i < std::min(sets.size(), solver.test_iterations.size()); ++i) {
    sets[i].most_rows = solver.test_iterations[i] * own_batch(sets[i].net);
  }

  // Whoever replaces the training data need not have the test data that went with the old.
  const auto is_absent = [&](const TestSet& set) {
    return set.most_rows == 0 || !names_sources(set.net) || (!request.data.empty() && !sources_exist(set.net));
  };
  if (std::erase_if(sets, is_absent) > 0) notify("a test net is not run, for want of data; give it some with --val");
  return sets;
}

Evaluation evaluate_all(std::span<const std::unique_ptr<Evaluator>> evaluators, SkipList& skips,
                        const std::function<void()>& before_batch) {
  Evaluation all = evaluators.front()->evaluate(skips, before_batch);
  for (size_t i = 1; i < evaluators.size(); ++i) {
    const auto append = [&](const Scores& scores, Scores& to) {
      for (const Score& score : scores) to.push_back({fmt::format("{}#{}", score.name, i), score.value});
    };
    const Evaluation next = evaluators[i]->evaluate(skips, before_batch);
    append(next.outputs, all.outputs);
    append(next.metrics.overall, all.metrics.overall);
  }
  return all;
}

}  // namespace convoy
