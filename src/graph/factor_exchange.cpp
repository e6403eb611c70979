#include "graph/factor_exchange.h"

#include "graph/ops/gather_ranks.h"
#include "graph/ops/inner_product.h"

namespace convoy {
namespace {

constexpr int64_t kLeastWeights = int64_t{1} << 20;  ///< Fewer do not pay for stopping to meet the other ranks.
constexpr int64_t kLeastSaving = 8;
constexpr int64_t kMostRows = 64;  ///< Up to here a product costs little more than writing its result.

}  // namespace

ValueId add_total_from_factors(Graph& graph, ValueId gradient, int ranks, int64_t batches) {
  const Node* producer = graph.producer(gradient);
  if (producer == nullptr || !producer->op.as<InnerProductWeightGradient>() || producer->outputs[0] != gradient)
    return {};

  const Node product = *producer;  // A copy, since the graph grows.
  const Shape dy = graph.shape(product.inputs[0]);
  const int64_t rows = ranks * dy.elements() / dy[dy.rank() - 1];
  const int64_t factors = ranks * batches * (dy.elements() + graph.shape(product.inputs[1]).elements());
  const int64_t weights = graph.shape(gradient).elements();
  if (dy.rank() < 2 || rows > kMostRows || weights < kLeastWeights || weights < kLeastSaving * factors) return {};

  ValueIds gathered = product.inputs;
  for (ValueId& factor : gathered) factor = graph.add(GatherRanks{ranks}, {factor}, product.origin);
  return graph.add_node(product.op, gathered, product.origin)[0];
}

}  // namespace convoy
