#include "graph/tuning.h"

#include <gmock/gmock.h>

#include "core/error.h"
#include "graph/objective.h"
#include "graph/ops/batch_norm.h"
#include "graph/ops/concat.h"
#include "graph/ops/scale.h"
#include "graph/ops/sigmoid_loss.h"
#include "graph/training.h"
#include "graph/zoo/zoo.h"
#include "support/expect.h"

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

TEST(Tuning, ATaskOfTagsIgnoresWhatItsLossIgnores) {
  Graph net;
  const ValueId scores = net.add_input("scores", {2, 3});
  const ValueId tags = net.add_input("tags", {2, 3});
  net.add_output({"loss", net.add(SigmoidLoss{.ignore_label = -1}, {scores, tags}), 1});
  const Task task = task_of(net).value();
  EXPECT_EQ(task.kind, Task::Kind::tags);
  EXPECT_EQ(task.ignore_label, -1);
}

TEST(Tuning, ABiasWithALossWeightImpliesNoTask) {
  Graph net;
  const ValueId data = net.add_input("data", {2, 3});
  const ValueId bias = net.add_variable({.name = "bias", .shape = {3}});
  net.add_output({"loss", net.add(Scale{}, {data, ValueId{}, bias}), 1});
  EXPECT_FALSE(task_of(net).has_value());
}

TEST(Tuning, ScoresThatNoWeightsDecideKeepTheirNumber) {
  Graph net;
  const ValueId data = net.add_input("data", {2, 5});
  const ValueId second_part = net.add_node(Split{.extents = {2, 3}}, {data}).at(1);
  EXPECT_THAT([&] { with_score_count(net, data, 2); }, refuses("from 5 scores to 2: no layer computes them"));
  EXPECT_THAT([&] { with_score_count(net, second_part, 2); }, refuses("does not take that number"));
}

}  // namespace
}  // namespace convoy::test
