#include "graph/predictions.h"

#include "graph/ops/classification.h"
#include "graph/ops/distance.h"
#include "graph/ops/inner_product.h"
#include "graph/ops/sigmoid_loss.h"
#include "support/expect.h"

namespace convoy::test {
namespace {

struct Predictions : testing::Test {
  ValueId head(const std::string& name) {
    const ValueId y =
        graph.add(InnerProduct{}, {data, graph.add_variable({.name = name + ".weight", .shape = {3, 5}})});
    graph.set_name(y, name);
    return y;
  }
  void judge(const Op& op, ValueId a, ValueId b, float weight) {
    graph.add_output({"score", graph.add(op, {a, b}), weight});
  }
  /// Each output's name and op, then the inputs and the variables.
  std::string summary() const {
    const Graph part = prediction_graph(graph);
    std::string text;
    for (const Output& output : part.outputs())
      text += fmt::format("{}={} ", output.name, part.producer(output.value)->op.name());
    text += "of";
    for (const ValueId input : part.inputs()) text += ' ' + part[input].name;
    for (const Variable& variable : part.variables()) text += ' ' + variable.name;
    return text;
  }

  Graph graph;
  ValueId data = graph.add_input("data", {2, 5});
  ValueId label = graph.add_input("label", {2});
  ValueId target = graph.add_input("target", {2, 3});
};

TEST_F(Predictions, LeaveOutAuxiliaryHeads) {
  judge(SoftmaxLoss{}, head("early"), label, 0.3F);
  const ValueId main = head("main");
  judge(SoftmaxLoss{}, main, label, 1);
  judge(Accuracy{}, main, label, 0);
  judge(SoftmaxLoss{}, head("late"), label, 0.3F);
  graph.add_output({"target", target});
  EXPECT_EQ(summary(), "prob=Softmax of data main.weight");
}

TEST_F(Predictions, HaveOneHeadForEachLabel) {
  judge(SoftmaxLoss{}, head("kind"), label, 1);
  judge(SigmoidLoss{}, head("tags"), target, 1);
  judge(DistanceLoss{}, graph.add_input("corners", {2, 3}), head("box"), 0.5F);
  EXPECT_EQ(summary(), "prob=Softmax prob_2=Activation box=InnerProduct of data kind.weight tags.weight box.weight");
}

TEST_F(Predictions, AreTheScoresIfTheNetShowsThose) {
  const ValueId scores = head("fc");
  graph.add_output({"logits", scores});
  judge(SoftmaxLoss{}, scores, label, 1);
  EXPECT_EQ(summary(), "logits=InnerProduct of data fc.weight");
}

}  // namespace
}  // namespace convoy::test
