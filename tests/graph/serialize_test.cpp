#include "graph/serialize.h"

#include "graph/ops/activation.h"
#include "graph/ops/batch_norm.h"
#include "graph/ops/classification.h"
#include "graph/ops/constant.h"
#include "graph/ops/convolution.h"
#include "graph/ops/rearrange.h"
#include "graph/training.h"
#include "support/expect.h"

namespace convoy::test {
namespace {

Graph small_net() {
  Graph graph;
  const ValueId x = graph.add_input("data", {2, 4, 5});
  const ValueId labels = graph.add_input("label", {2, 2});
  const ValueId weight = graph.add_variable({.name = "conv.weight",
                                             .shape = {6, 2, 3},
                                             .filler = {.kind = Filler::Kind::msra, .fan = Filler::Fan::out},
                                             .rate_multiplier = 0.1F});
  const ValueId conv = graph.add(Convolution{cubic_window(1, 3, 2), 2}, {x, weight, ValueId{}}, {"conv"});
  graph.set_name(conv, "features");
  const auto statistic = [&](const std::string& name) {
    return graph.add_variable({.name = name, .role = Variable::Role::statistic, .shape = {6}});
  };
  const ValueId norm = add_batch_norm(graph, {.epsilon = 1e-3F}, {conv, statistic("mean"), statistic("var")}, {"norm"});
  const ValueId clip = graph.add(Activation{.kind = Activation::Kind::clip, .high = 6}, {norm});
  graph.add_output({"loss", graph.add(SoftmaxLoss{.ignore_label = -1}, {clip, labels}), 0.3F});
  return graph;
}

TEST(Serialize, KeepsAllOfAGraph) {
  const std::string text = serialize(small_net());
  const Graph graph = deserialize_graph(text);
  EXPECT_EQ(serialize(graph), text);

  const Node& conv = *graph.producer(graph.find("features"));
  EXPECT_EQ(conv.origin.layer, "conv");
  EXPECT_EQ(conv.op.as<Convolution>()->window, cubic_window(1, 3, 2));
  EXPECT_EQ(graph.shape(conv.outputs[0]), (Shape{2, 6, 2}));
  EXPECT_FALSE(conv.input(2));
  const Variable& weight = *graph.variable(conv.input(1));
  EXPECT_EQ(weight.filler.fan, Filler::Fan::out);
  EXPECT_EQ(weight.rate_multiplier, 0.1F);

  const Node& norm = graph.nodes().at(1);
  EXPECT_EQ(norm.op.as<BatchNorm>()->epsilon, 1e-3F);
  ASSERT_NE(graph.variable(norm.outputs[BatchNorm::kNextVariance]), nullptr);
  EXPECT_EQ(graph.variable(norm.outputs[BatchNorm::kNextVariance])->name, "var");
  EXPECT_EQ(graph.outputs().at(0).loss_weight, 0.3F);
  EXPECT_EQ(graph.producer(graph.outputs().at(0).value)->op.as<SoftmaxLoss>()->ignore_label, -1);
}

TEST(Serialize, ReadsVersionOneWithDefaultsForWhatItLacks) {
  const Graph graph = deserialize_graph(R"({"version": 1, "steps": [
      {"input": "x", "shape": [2, 3]},
      {"op": "Activation", "attributes": {"slope": 0.5}, "inputs": [0], "layer": "a", "results": [{"name": "y"}]}],
      "outputs": [{"name": "y", "value": 1}]})");
  EXPECT_EQ(graph.shape(graph.find("y")), (Shape{2, 3}));
  EXPECT_EQ(graph.nodes().at(0).op.as<Activation>()->kind, Activation::Kind::relu);
  EXPECT_EQ(graph.nodes().at(0).op.as<Activation>()->slope, 0.5F);
}

TEST(Serialize, KeepsConstantsAndOpenSlicesExactly) {
  Graph graph;
  graph.add(Slice{{{.begin = -3}}}, {graph.add(Constant{{4}, {0.1F, 1e-42F, -INFINITY, NAN}}, {})});
  const Graph read = deserialize_graph(serialize(graph));
  EXPECT_THAT(read.nodes().at(0).op.as<Constant>()->values,
              testing::ElementsAre(0.1F, 1e-42F, -INFINITY, testing::IsNan()));
  EXPECT_EQ(read.nodes().at(1).op.as<Slice>()->axes.at(0).end, Slice::Axis{}.end);
}

TEST(Serialize, KeepsInfiniteLimits) {
  Graph graph;
  graph.add(Activation{.kind = Activation::Kind::clip, .low = -INFINITY, .high = INFINITY},
            {graph.add_input("x", {1})});
  const Graph read = deserialize_graph(serialize(graph));
  EXPECT_EQ(read.nodes().at(0).op.as<Activation>()->low, -INFINITY);
  EXPECT_EQ(read.nodes().at(0).op.as<Activation>()->high, INFINITY);
}

TEST(Serialize, NamesWhatIsWrongWithAText) {
  const auto reading_with = [](const std::string& old, const std::string& now) {
    std::string text = serialize(small_net());
    text.replace(text.find(old), old.size(), now);
    return [text] { deserialize_graph(text); };
  };
  EXPECT_THAT(reading_with(R"("version":1)", R"("version":2)"), refuses("format version 2"));
  EXPECT_THAT(reading_with("Convolution", "Attention"), refuses("op \"Attention\" is unknown"));
  EXPECT_THAT(reading_with("msra", "orthogonal"), refuses("\"orthogonal\" is unknown"));
  EXPECT_THAT(reading_with("groups", "heads"), refuses("unknown attribute"));
  EXPECT_THAT(reading_with(R"("groups":2)", R"("groups":"2")"), refuses("the graph is damaged"));
  EXPECT_THAT(reading_with(R"("groups":2)", R"("groups":3)"), refuses("layer \"conv\": group 3 does not divide"));
  EXPECT_THAT(reading_with("[0,2,-1]", "[0,99,-1]"), refuses("a value that it does not have"));
  EXPECT_THAT(reading_with("[2,4,5]", "[2,-4,5]"), refuses("negative extent"));
  EXPECT_THAT([] { deserialize_graph(std::string(1'000'000, '[')); }, refuses("nests more than 16 deep"));
}

TEST(Serialize, RefusesAnEmptyFill) {
  const std::string text = R"({"version": 1, "outputs": [], "steps": [
      {"op": "Fill", "attributes": {"shape": [2, 0]}, "inputs": [], "layer": "a", "results": [{}]}]})";
  EXPECT_THAT([&] { deserialize_graph(text); }, refuses("the empty shape [2, 0]"));
}

TEST(Serialize, RefusesATextThatIsCutShort) {
  const std::string text = serialize(small_net());
  for (size_t length = 0; length < text.size(); ++length) {
    EXPECT_THAT([&] { deserialize_graph(text.substr(0, length)); }, refuses("damaged")) << length;
  }
}

TEST(Serialize, AnyChangedDigitGivesAnInputErrorOrAGraphThatCanBeUsed) {
  const std::string text = serialize(small_net());
  int refused = 0;
  for (size_t i = text.find_first_of("0123456789"); i != std::string::npos;
       i = text.find_first_of("0123456789", i + 1)) {
    for (const char* other : {"0", "1", "3", "5", "9", "-2", "4000000000000"}) {
      try {
        gradient_graph(deserialize_graph(std::string(text).replace(i, 1, other)));
      } catch (const InputError&) {
        ++refused;
      }
    }
  }
  EXPECT_GT(refused, 0);
}

}  // namespace
}  // namespace convoy::test
