#include "train/scoring.h"

#include <utility>

#include "run/agreement.h"
#include "train/fitting.h"
#include "train/identity.h"
#include "train/net_inputs.h"
#include "train/weights.h"

namespace convoy {
namespace {

ArrayMeans array_means(const Net& net, const Dataset& dataset, const Notify& notify) {
  const auto build = [&](int64_t batch) { return net.build(dataset.input_shapes(batch)); };
  try {
    return {build(own_batch(net)), build(own_batch(net) + 1), notify};
  } catch (const InputError&) {
    return {};  // The net takes only some sizes of batch.
  }
}

}  // namespace

ScoringResult score(const Request& request, std::optional<int64_t> batches, const Context& context) {
  Problem problem = read_problem(request, context.notify);
  Dataset dataset = fit_for_testing(problem, request, context.notify);
  const Net net = problem.testing_net();
  const int64_t batch = request.global_batch ? *request.global_batch : stated_batch(request, net);
  const uint64_t seed = request.seed.value_or(0);

  ArrayMeans means = array_means(net, dataset, context.notify);
  Engine engine(context);
  Evaluator evaluator(engine, net, std::move(dataset), batches ? *batches * batch : LoaderOptions::kEndless,
                      requested_global_batch(request, net, context.ranks.size()), seed, request.top_k,
                      std::move(means));
  if (problem.solver.weights.empty() && !evaluator.graph().variables().empty()) {
    throw InputError("there are no weights to test: give --weights, or a run directory or model file as --model");
  }
  TensorMap weights = load_weights(problem.solver.weights, evaluator.graph(), context.notify);
  if (context.ranks.size() > 1) {
    Terms terms = evaluator.terms("test");
    terms["the checksum of the weights"] = fingerprint(weights);
    expect_agreement(context.ranks, terms);
  }
  initialize(engine, std::exchange(weights, {}), seed);
  SkipList skips(engine, request.skip_bad.value_or(0));
  return {.evaluation = evaluator.evaluate(skips), .skipped = skips.size()};
}

}  // namespace convoy
