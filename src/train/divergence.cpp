#include "train/divergence.h"

#include <algorithm>
#include <cmath>

#include "core/finite.h"
#include "graph/rewrite.h"

namespace convoy {
namespace {

/// Keeping every layer's output at once could take more memory than training did.
constexpr int64_t kBytesAtOnce = int64_t{256} << 20;

/// The index of the first node with an output that is not finite, or the number of nodes.
size_t first_non_finite(Backend& backend, const Graph& net, const Run& run) {
  const std::vector<Node>& nodes = net.nodes();
  for (size_t first = 0; first < nodes.size();) {
    std::vector<Output> outputs;
    for (int64_t bytes = 0; first + outputs.size() < nodes.size() && bytes < kBytesAtOnce;) {
      outputs.push_back({.value = nodes[first + outputs.size()].outputs[0]});
      bytes += float_bytes(net.shape(outputs.back().value).elements());
    }
    const std::unique_ptr<Plan> plan = backend.compile(with_outputs(net, outputs));
    plan->run(run);
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (!all_finite(plan->output(i))) return first + i;
    }
    first += outputs.size();
  }
  return nodes.size();
}

}  // namespace

void report_divergence(Engine& engine, const Graph& net, const Run& run, double loss) {
  size_t first = first_non_finite(engine.backend(), net, run);
  for (const std::string& other : engine.ranks().gather_all(std::to_string(first))) {
    first = std::min<size_t>(first, std::stoull(other));
  }
  const std::string culprit =
      first < net.nodes().size()
          ? fmt::format("The first output that is not finite is that of {}", net.nodes()[first].origin)
          : "Every layer's output is finite, but their weighted sum is not";
  throw DivergedError(
      "the loss is {} in iteration {}, so training stopped before the update. {}. Try a lower base_lr, clip_gradients, "
      "or smaller inputs",
      std::isnan(loss) ? "NaN" : "infinite", run.iteration + 1, culprit);
}

}  // namespace convoy
