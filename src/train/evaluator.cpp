#include "train/evaluator.h"

#include <algorithm>

#include "graph/rewrite.h"

namespace convoy {
namespace {

std::vector<Output> scalar_outputs(const Graph& graph) {
  std::vector<Output> outputs = graph.outputs();
  std::erase_if(outputs, [&](const Output& output) { return graph.shape(output.value).rank() != 0; });
  return outputs;
}

Graph scoring_graph(const Graph& net) {
  std::vector<Output> outputs = scalar_outputs(net);
  for (const Output& score : scalar_outputs(net)) {
    const Averaging averaging = averaging_of(net, score.value);
    if (averaging.kind == Averaging::Kind::by_count) outputs.push_back({.value = averaging.count});
  }
  return with_outputs(net, outputs);
}

}  // namespace

Evaluator::Evaluator(Engine& engine, const Net& net, Dataset dataset, int64_t most_rows, int64_t global_batch,
                     uint64_t seed)
    : engine_(engine), dataset_(std::move(dataset)) {
  const int64_t rows = std::min(most_rows, dataset_.rows());
  loading_ = {.phase = Phase::test,
              .shuffle = Shuffle::none,
              .positions = {0, rows},
              .seed = seed,
              .global_batch = std::min(global_batch, rows),
              .rank = engine.ranks().rank(),
              .ranks = engine.ranks().size(),
              .threads = loader_threads(engine.context().resources.threads)};
  const auto share = [&](int64_t batch) { return share_of(batch, loading_.rank, loading_.ranks).size(); };

  // Even a rank that never has a sample compiles a plan, so that all ranks have the same variables.
  const int64_t full = std::max<int64_t>(1, share(loading_.global_batch));
  graph_ = net.build(dataset_.input_shapes(full));
  if (!has_scores(graph_)) throw InputError("net \"{}\" has no loss or accuracy to score in its test phase", net.name);
  for (const Output& score : scalar_outputs(graph_)) {
    scores_.emplace_back(score.name, averaging_of(graph_, score.value).kind);
  }
  plans_[full] = engine.compile(scoring_graph(graph_));
  if (const int64_t last = share(rows % loading_.global_batch); last != 0 && last != full) {
    plans_[last] = engine.compile(scoring_graph(net.build(dataset_.input_shapes(last))));
  }
  engine.reserve(dataset_.resident_bytes() + Loader::memory_bytes(dataset_, loading_));
}

Scores Evaluator::evaluate() {
  std::vector<double> totals(scores_.size());
  std::vector<double> weights(scores_.size());
  Loader loader(dataset_, loading_);
  while (const Batch* batch = loader.next()) {
    if (batch->positions.size() == 0) continue;
    Plan& plan = *plans_.at(batch->positions.size());
    plan.run({.inputs = batch->inputs, .seed = loading_.seed, .first_sample = batch->positions.begin});
    size_t next_count = scores_.size();
    for (size_t i = 0; i < scores_.size(); ++i) {
      double weight = 1;
      if (scores_[i].second == Averaging::Kind::by_samples) weight = static_cast<double>(batch->positions.size());
      if (scores_[i].second == Averaging::Kind::by_count) weight = plan.output(next_count++)[0];
      totals[i] += weight * plan.output(i)[0];
      weights[i] += weight;
    }
  }
  engine_.ranks().sum(totals);
  engine_.ranks().sum(weights);

  Scores scores;
  for (size_t i = 0; i < scores_.size(); ++i) {
    const bool is_mean = scores_[i].second != Averaging::Kind::sum;
    scores.push_back({scores_[i].first, totals[i] / (is_mean ? std::max(1.0, weights[i]) : 1)});
  }
  return scores;
}

bool has_scores(const Graph& graph) { return !scalar_outputs(graph).empty(); }

}  // namespace convoy
