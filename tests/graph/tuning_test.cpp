#include "graph/tuning.h"

#include <gmock/gmock.h>

#include "core/error.h"
#include "graph/objective.h"
#include "graph/ops/batch_norm.h"
#include "graph/training.h"
#include "graph/zoo/zoo.h"

namespace convoy::test {
namespace {

Graph resnet(Phase phase) { return zoo::net("resnet18", phase).build({{"data", {2, 3, 64, 64}}, {"label", {2}}}); }

Graph frozen(const Graph& net, std::string_view list) {
  return with_rate_factor(net, variables_named(net, list, head_of(net, scores_of(net))), 0);
}

TEST(Tuning, FrozenLayersCostNoBackwardWork) {
  const Graph net = resnet(Phase::train);
  constexpr double kHeadWeightGradient = 2.0 * 2 * 512 * 1000;
  EXPECT_EQ(gradient_graph(frozen(net, "body")).flops(), net.flops() + kHeadWeightGradient);
  EXPECT_LT(gradient_graph(frozen(net, "conv1, bn1,layer[12]")).flops(), 0.7 * gradient_graph(net).flops());
}

TEST(Tuning, APatternCoversWholeNamesAndTheirStatistics) {
  const Graph net = frozen(resnet(Phase::train), "conv1,layer1");
  for (const Variable& variable : net.variables()) {
    const bool is_named = variable.name.starts_with("conv1.") || variable.name.starts_with("layer1.");
    EXPECT_EQ(variable.learns(), variable.role == Variable::Role::parameter && !is_named) << variable.name;
  }
  for (const Node& node : net.nodes()) {
    const auto* norm = node.op.as<BatchNorm>();
    EXPECT_TRUE(norm == nullptr || norm->training != node.origin.layer.starts_with("layer1.")) << node.origin.layer;
  }
  EXPECT_THROW(frozen(net, "layer"), InputError);
}

TEST(Tuning, TellsUntrainedWeights) {
  TensorMap weights = {{"w", {{1, 4}, {0.5, -0.4F, 0.1F, 0}}}, {"b", {{2}, {0.1F, 0.2F}}}};
  EXPECT_TRUE(look_untrained(weights));
  weights["w"].values[1] = -0.6F;
  EXPECT_FALSE(look_untrained(weights));
  weights["b"] = Tensor::filled({2}, 0);
  EXPECT_TRUE(look_untrained(weights));
}

}  // namespace
}  // namespace convoy::test
