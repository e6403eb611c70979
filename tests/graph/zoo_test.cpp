#include "graph/zoo/zoo.h"

#include <algorithm>
#include <ostream>
#include <set>

#include "graph/training.h"
#include "support/expect.h"

namespace convoy {
namespace {

using test::refuses;
using testing::ElementsAre;

/// The graph for the net's own sample shapes.
Graph default_graph(std::string_view name, Phase phase, int64_t batch = 1) {
  const Net net = zoo::net(name, phase);
  ShapeMap inputs;
  for (const Feed::Column& column : net.feeds.at(0).columns) inputs[column.input] = Shape{batch} + column.shape.value();
  return net.build(inputs);
}

Graph graph_for(std::string_view name, const Shape& data, const Shape& label) {
  return zoo::net(name, Phase::train).build({{"data", data}, {"label", label}});
}

ShapeMap variable_shapes(const Graph& graph) {
  ShapeMap shapes;
  for (const Variable& variable : graph.variables()) shapes[variable.name] = variable.shape;
  return shapes;
}

std::vector<std::string> output_names(const Graph& graph) {
  std::vector<std::string> names;
  for (const Output& output : graph.outputs()) names.push_back(output.name);
  return names;
}

/// What Caffe, torchvision and CosmoFlow's authors count.
struct Published {
  std::string name;
  int64_t parameters;
  std::string metric;
};

std::ostream& operator<<(std::ostream& out, const Published& net) { return out << net.name; }

std::vector<Published> published() {
  return {{"lenet", 431'080, "accuracy"},          {"alexnet", 60'965'224, "accuracy"},
          {"googlenet", 6'998'552, "accuracy"},    {"vgg16", 138'357'544, "accuracy"},
          {"resnet18", 11'689'512, "accuracy"},    {"resnet50", 25'557'032, "accuracy"},
          {"mobilenet-v2", 3'504'872, "accuracy"}, {"cosmoflow", 8'907'556, "mae"},
          {"cosmoflow-sc18", 7'041'443, "mae"}};
}

class EveryNet : public testing::TestWithParam<Published> {};
INSTANTIATE_TEST_SUITE_P(Zoo, EveryNet, testing::ValuesIn(published()));

TEST_P(EveryNet, HasThePublishedNumberOfParameters) {
  EXPECT_EQ(default_graph(GetParam().name, Phase::train).parameter_count(), GetParam().parameters);
}

TEST_P(EveryNet, HasTheSameVariablesInBothPhasesAndAtAnyBatch) {
  EXPECT_EQ(variable_shapes(default_graph(GetParam().name, Phase::train, 3)),
            variable_shapes(default_graph(GetParam().name, Phase::test, 1)));
}

TEST_P(EveryNet, GivesALossAndInTestsAMetric) {
  EXPECT_THAT(output_names(default_graph(GetParam().name, Phase::train)), ElementsAre("loss"));
  const Graph graph = default_graph(GetParam().name, Phase::test);
  ASSERT_THAT(output_names(graph), ElementsAre("loss", GetParam().metric));
  EXPECT_EQ(graph.outputs()[0].loss_weight, 1);
  EXPECT_EQ(graph.outputs()[1].loss_weight, 0);
}

TEST_P(EveryNet, NeitherDropsNorUpdatesStatisticsInTests) {
  const Graph graph = default_graph(GetParam().name, Phase::test);
  for (const Node& node : graph.nodes()) {
    EXPECT_NE(node.op.name(), "Dropout");
    for (const ValueId output : node.outputs) EXPECT_EQ(graph.variable(output), nullptr) << node.origin.layer;
  }
}

TEST_P(EveryNet, NamesValuesAndVariablesAfterUniqueLayers) {
  for (const Phase phase : {Phase::train, Phase::test}) {
    const Graph graph = default_graph(GetParam().name, phase);
    std::set<std::string> layers{"data", "label"};
    for (const Node& node : graph.nodes()) {
      const std::string& layer = node.origin.layer;
      EXPECT_TRUE(layers.insert(layer).second) << layer;
      EXPECT_EQ(graph.find(layer), node.outputs[0]) << layer;
      for (const ValueId input : node.inputs) {
        const Variable* variable = input ? graph.variable(input) : nullptr;
        if (variable == nullptr) continue;
        EXPECT_THAT(variable->name, testing::AnyOf(layer + ".weight", layer + ".bias", layer + ".running_mean",
                                                   layer + ".running_var"));
      }
    }
  }
}

TEST_P(EveryNet, StartsEveryWeightMatrixAtRandom) {
  const Graph graph = default_graph(GetParam().name, Phase::train);
  for (const Variable& variable : graph.variables()) {
    EXPECT_EQ(variable.filler.kind != Filler::Kind::constant, variable.shape.rank() > 1) << variable.name;
  }
}

TEST(Zoo, ListsItsNets) {
  std::vector<std::string> expected;
  for (const Published& net : published()) expected.push_back(net.name);
  EXPECT_THAT(zoo::names(), testing::ElementsAreArray(expected));
  EXPECT_TRUE(zoo::has("mobilenet-v2"));
  EXPECT_FALSE(zoo::has("resnet"));
  EXPECT_THAT([] { zoo::net("resnet", Phase::train); },
              refuses("no built-in net \"resnet\"; there are lenet, alexnet"));
  EXPECT_THAT([] { zoo::recipe(""); }, refuses("no built-in net"));
}

TEST(Zoo, TrainingTakesTheKnownArithmetic) {
  const auto gflop = [](std::string_view name) {
    return gradient_graph(default_graph(name, Phase::train)).flops() / 1e9;
  };
  // Each to the digits that are known.
  EXPECT_NEAR(gflop("lenet"), 0.013, 0.0005);
  EXPECT_NEAR(gflop("googlenet"), 9.3, 0.05);
  EXPECT_NEAR(gflop("resnet50"), 24.3, 0.05);
  EXPECT_NEAR(gflop("vgg16"), 92.6, 0.05);
  EXPECT_NEAR(gflop("cosmoflow"), 192, 0.5);
  EXPECT_NEAR(gflop("cosmoflow-sc18"), 62, 0.5);
}

TEST(Zoo, InferenceTakesTheMultiplicationsThatTorchvisionCounts) {
  const auto billions = [](std::string_view name) { return default_graph(name, Phase::test).flops() / 2e9; };
  EXPECT_NEAR(billions("resnet18"), 1.814, 0.0005);
  EXPECT_NEAR(billions("resnet50"), 4.089, 0.0005);
  EXPECT_NEAR(billions("mobilenet-v2"), 0.301, 0.0005);
}

TEST(Zoo, VariablesHaveTorchvisionsNames) {
  const ShapeMap resnet = variable_shapes(default_graph("resnet50", Phase::train));
  EXPECT_EQ(resnet.at("conv1.weight"), (Shape{64, 3, 7, 7}));
  EXPECT_EQ(resnet.at("bn1.running_mean"), Shape{64});
  EXPECT_EQ(resnet.at("layer1.0.downsample.0.weight"), (Shape{256, 64, 1, 1}));
  EXPECT_EQ(resnet.at("layer4.2.bn3.running_var"), Shape{2048});
  EXPECT_EQ(resnet.at("fc.weight"), (Shape{1000, 2048}));

  const ShapeMap mobilenet = variable_shapes(default_graph("mobilenet-v2", Phase::train));
  EXPECT_EQ(mobilenet.at("features.0.0.weight"), (Shape{32, 3, 3, 3}));
  EXPECT_EQ(mobilenet.at("features.1.conv.0.0.weight"), (Shape{32, 1, 3, 3}));
  EXPECT_EQ(mobilenet.at("features.1.conv.2.bias"), Shape{16});
  EXPECT_EQ(mobilenet.at("features.17.conv.2.weight"), (Shape{320, 960, 1, 1}));
  EXPECT_EQ(mobilenet.at("features.18.1.running_var"), Shape{1280});
  EXPECT_EQ(mobilenet.at("classifier.1.weight"), (Shape{1000, 1280}));
}

TEST(Zoo, LayersSizeThemselvesToTheInputs) {
  const ShapeMap vgg = variable_shapes(graph_for("vgg16", {2, 1, 64, 32}, {2}));
  EXPECT_EQ(vgg.at("conv1_1.weight"), (Shape{64, 1, 3, 3}));
  EXPECT_EQ(vgg.at("fc6.weight"), (Shape{4096, 1024}));

  const ShapeMap cosmoflow = variable_shapes(graph_for("cosmoflow", {2, 4, 32, 32, 32}, {2, 5}));
  EXPECT_EQ(cosmoflow.at("fc1.weight"), (Shape{128, 512}));
  EXPECT_EQ(cosmoflow.at("fc3.weight"), (Shape{5, 64}));

  EXPECT_EQ(variable_shapes(graph_for("resnet18", {2, 1, 16, 16, 16}, {2})).at("conv1.weight"),
            (Shape{64, 1, 7, 7, 7}));
}

TEST(Zoo, RefusesInputsThatDoNotFit) {
  EXPECT_THAT([] { graph_for("lenet", {2, 1, 8, 8}, {2}); }, refuses("layer \"conv2\": a kernel that spans 5"));
  EXPECT_THAT([] { graph_for("lenet", {2, 784}, {2}); }, refuses("input \"data\" has shape [2, 784]"));
  EXPECT_THAT([] { graph_for("lenet", {2, 1, 28, 28}, {2, 10}); }, refuses("layer \"loss\""));
}

}  // namespace
}  // namespace convoy
