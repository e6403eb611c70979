#include "graph/rewrite.h"

#include "graph/ops/activation.h"
#include "graph/ops/batch_norm.h"
#include "graph/ops/inner_product.h"
#include "graph/ops/pooling.h"
#include "graph/ops/scale.h"
#include "graph/simplify.h"
#include "support/expect.h"

namespace convoy::test {
namespace {

using testing::ElementsAre;

std::vector<std::string> ops_of(const Graph& graph) {
  std::vector<std::string> names;
  for (const Node& node : graph.nodes()) names.emplace_back(node.op.name());
  return names;
}

struct Rewriting : testing::Test {
  ValueId parameter(const std::string& name, const Shape& shape) {
    return graph.add_variable({.name = name, .shape = shape});
  }
  ValueId normalize(ValueId value) {
    const auto statistic = [&](const std::string& name) {
      return graph.add_variable({.name = name, .role = Variable::Role::statistic, .shape = {3}});
    };
    return add_batch_norm(graph, {}, {value, statistic("mean"), statistic("variance")}, {"norm"});
  }
  ValueId pool(ValueId value, Pooling::Kind kind = Pooling::Kind::max) {
    return graph.add(Pooling{.kind = kind, .window = cubic_window(2, 2, 2)}, {value});
  }
  Graph simplified(const ValueIds& results) const {
    Graph whole = graph;
    for (const ValueId result : results) whole.add_output({"y", result});
    return simplify(whole);
  }

  Graph graph;
  ValueId x = graph.add_input("x", {2, 3, 4, 4});
};

TEST_F(Rewriting, AScaleByChannelJoinsItsBatchNorm) {
  const ValueId norm = normalize(x);
  const Graph result = simplified({graph.add(Scale{}, {norm, parameter("scale", {3}), parameter("shift", {3})})});
  ASSERT_THAT(ops_of(result), ElementsAre("BatchNorm"));
  const Node& node = result.nodes()[0];
  EXPECT_EQ(result.variable(node.input(BatchNorm::kScale))->name, "scale");
  EXPECT_EQ(result.variable(node.input(BatchNorm::kShift))->name, "shift");
  EXPECT_EQ(result.variable(node.outputs[BatchNorm::kNextMean])->name, "mean");
  EXPECT_EQ(result.outputs().at(0).value, node.outputs[BatchNorm::kY]);
}

TEST_F(Rewriting, OtherScalesStay) {
  const ValueId norm = normalize(x);
  const auto apart = ElementsAre("BatchNorm", "Scale");
  EXPECT_THAT(ops_of(simplified({graph.add(Scale{2}, {norm, parameter("rows", {4})})})), apart);
  EXPECT_THAT(ops_of(simplified({graph.add(Scale{}, {norm, parameter("planes", {3, 4})})})), apart);
  EXPECT_THAT(ops_of(simplified({graph.add(Scale{}, {norm, parameter("channels", {3})}), norm})), apart);
}

TEST_F(Rewriting, AMonotonicActivationMovesBehindMaxPooling) {
  const Graph result = simplified({pool(graph.add(Activation{.slope = 0.1F}, {x}))});
  ASSERT_THAT(ops_of(result), ElementsAre("Pooling", "Activation"));
  EXPECT_EQ(result.nodes()[1].op.as<Activation>()->slope, 0.1F);
  EXPECT_EQ(result.outputs().at(0).value, result.nodes()[1].outputs[0]);
  EXPECT_EQ(result.shape(result.outputs().at(0).value), (Shape{2, 3, 2, 2}));
}

TEST_F(Rewriting, OtherActivationsStay) {
  const auto unmoved = ElementsAre("Activation", "Pooling");
  const ValueId relu = graph.add(Activation{}, {x});
  EXPECT_THAT(ops_of(simplified({pool(relu, Pooling::Kind::average)})), unmoved);
  EXPECT_THAT(ops_of(simplified({pool(relu), relu})), unmoved);
  EXPECT_THAT(ops_of(simplified({pool(graph.add(Activation{.slope = -1}, {x}))})), unmoved);
}

TEST_F(Rewriting, UnusedNodesGoUnlessTheyAssignVariables) {
  pool(normalize(x));
  EXPECT_THAT(ops_of(simplified({graph.add(Activation{}, {x})})), ElementsAre("BatchNorm", "Activation"));
}

TEST_F(Rewriting, OtherInputShapesFlowThrough) {
  const ValueId mean = graph.add(Pooling{.kind = Pooling::Kind::average}, {pool(normalize(x))});
  graph.set_name(mean, "mean");
  graph.add_output({"y", graph.add(InnerProduct{}, {mean, parameter("weight", {5, 3})}), 2});

  const Graph result = with_input_shapes(graph, {{"x", {7, 3, 10, 6}}});
  EXPECT_EQ(result.shape(result.nodes().at(1).outputs[0]), (Shape{7, 3, 5, 3}));
  EXPECT_EQ(result.shape(result.find("mean")), (Shape{7, 3, 1, 1}));
  EXPECT_EQ(result.shape(result.outputs().at(0).value), (Shape{7, 5}));
  EXPECT_EQ(result.outputs().at(0).loss_weight, 2);
  EXPECT_EQ(result.parameter_count(), 15);
  EXPECT_NE(result.variable(result.nodes().at(0).outputs[BatchNorm::kNextMean]), nullptr);
}

TEST_F(Rewriting, InputShapesMustFitTheVariables) {
  graph.add(InnerProduct{}, {x, parameter("weight", {5, 48})}, {"fc", "net.prototxt:7"});
  const ShapeMap larger{{"x", {2, 3, 5, 5}}};
  EXPECT_THAT([&] { with_input_shapes(graph, larger); },
              refuses("net.prototxt:7: layer \"fc\": for input [2, 3, 5, 5]"));
}

}  // namespace
}  // namespace convoy::test
