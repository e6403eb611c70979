// Convoy against what real Caffe computed: see real_caffe/record.py.

#include <fmt/ranges.h>

#include <fstream>
#include <iterator>
#include <nlohmann/json.hpp>

#include "backend/cpu/cpu_backend.h"
#include "formats/caffe/deploy.h"
#include "formats/caffe/weights.h"
#include "formats/caffe_files.h"
#include "graph/rewrite.h"
#include "graph/training.h"
#include "graph/zoo/zoo.h"

namespace convoy::caffe {
namespace {

using nlohmann::json;
using test::agrees;
using test::refuses;

struct Case {
  std::string name;
  std::string net;
  TensorMap inputs;
  TensorMap variables;
  TensorMap outputs;
  TensorMap gradients;
  TensorMap statistics;  ///< After one forward pass.
};

std::ostream& operator<<(std::ostream& stream, const Case& recorded) { return stream << recorded.name; }

TensorMap to_tensors(const json& object) {
  TensorMap tensors;
  for (const auto& [name, tensor] : object.items()) {
    tensors[name] = {Shape(tensor["shape"].get<std::vector<int64_t>>()), tensor["values"]};
  }
  return tensors;
}

std::vector<Case> recorded_cases() {
  std::vector<Case> cases;
  std::ifstream lines("tests/formats/expected/layers.jsonl");
  for (std::string line; std::getline(lines, line);) {
    const json record = json::parse(line);
    cases.push_back({record["name"], fmt::to_string(fmt::join(record["net"].get<std::vector<std::string>>(), "\n")),
                     to_tensors(record["inputs"]), to_tensors(record["variables"]), to_tensors(record["outputs"]),
                     to_tensors(record["gradients"]), to_tensors(record["statistics"])});
  }
  return cases;
}

/// Runs a graph once, and returns its outputs and its variables.
TensorMap run(const Graph& graph, const TensorMap& inputs, const TensorMap& variables) {
  Solo solo;
  const auto backend = make_cpu_backend({}, solo);
  const auto plan = backend->compile(graph);
  for (const Variable& variable : graph.variables()) {
    if (variable.role != Variable::Role::gradient) backend->write(variable.name, variables.at(variable.name));
  }
  std::vector<std::span<const float>> spans;
  for (const ValueId input : graph.inputs()) spans.emplace_back(inputs.at(graph[input].name).values);
  plan->run({.inputs = spans});

  TensorMap results;
  for (size_t i = 0; const Output& output : graph.outputs()) {
    const std::span<const float> values = plan->output(i++);
    results[output.name] = {graph.shape(output.value), {values.begin(), values.end()}};
  }
  for (const Variable& variable : graph.variables()) results[variable.name] = backend->read(variable.name);
  return results;
}

Tensor compute(const Graph& graph, const std::string& blob, const TensorMap& inputs, const TensorMap& variables) {
  return run(with_outputs(graph, {{blob, graph.find(blob)}}), inputs, variables).at(blob);
}

void expect_agreement(const Tensor& actual, const Tensor& expected, const std::string& name) {
  EXPECT_EQ(actual.shape, expected.shape) << name;
  EXPECT_TRUE(agrees(actual.values, expected.values)) << name;
}

class CaffeDeploy : public test::CaffeFiles {
 protected:
  /// Computes a blob from the files that Convoy writes of a graph.
  Tensor compute_deployed(const Graph& original, const std::string& blob, const TensorMap& inputs,
                          const TensorMap& variables) {
    const Graph deployed = graph(write_deploy(original, "net"), {Phase::test});
    const Weights weights = read_weights(scratch_.write("w", write_weights(original, variables)), deployed);
    EXPECT_THAT(weights.fresh, testing::IsEmpty());
    return compute(deployed, blob, inputs, weights.variables);
  }
};

class CaffeLayer : public CaffeDeploy, public testing::WithParamInterface<Case> {};

TEST_P(CaffeLayer, OutputsAgree) {
  const Case& recorded = GetParam();
  ASSERT_FALSE(recorded.outputs.empty());
  for (const auto& [blob, expected] : recorded.outputs) {
    expect_agreement(compute(graph(recorded.net), blob, recorded.inputs, recorded.variables), expected, blob);
  }
}

TEST_P(CaffeLayer, GradientsAndStatisticsAgree) {
  const Case& recorded = GetParam();
  const Graph forward = graph(recorded.net);
  EXPECT_EQ(forward.variables().size(), recorded.variables.size());
  EXPECT_EQ(std::ranges::count_if(forward.variables(), &Variable::learns), recorded.gradients.size());
  const TensorMap results = run(gradient_graph(forward), recorded.inputs, recorded.variables);
  for (const auto& [name, expected] : recorded.gradients)
    expect_agreement(results.at(gradient_name(name)), expected, name);
  for (const auto& [name, expected] : recorded.statistics) expect_agreement(results.at(name), expected, name);
}

TEST_P(CaffeLayer, TheDeployNetPredictsWhatTheTestNetDoes) {
  const Case& recorded = GetParam();
  const Graph test = graph(recorded.net, {Phase::test});
  const std::string blob = recorded.outputs.contains("y") ? "y" : "a";
  expect_agreement(compute_deployed(graph(recorded.net), blob, recorded.inputs, recorded.variables),
                   compute(test, blob, recorded.inputs, recorded.variables), blob);
}

INSTANTIATE_TEST_SUITE_P(, CaffeLayer, testing::ValuesIn(recorded_cases()), testing::PrintToStringParamName());

class CaffeMutants : public test::CaffeFiles {};

TEST_F(CaffeMutants, AreBuiltOrRefusedAsBadInput) {
  constexpr int kMutantsOfEach = 40;
  const std::vector<std::string> strangers{"",  "0",  "1",  "-1",  "-5",         "7",           "2147483647", "{",
                                           "}", "[]", "''", "'a'", "4294967295", "-2147483648", "top: 'a'",   "#"};
  int built = 0;
  int refused = 0;
  for (const Case& recorded : recorded_cases()) {
    std::istringstream stream(recorded.net);
    const std::vector<std::string> words(std::istream_iterator<std::string>(stream), {});
    for (int i = 0; i < kMutantsOfEach; ++i) {
      const Random random = Random(i).fork(recorded.name);
      std::vector<std::string> mutant = words;
      auto word = mutant.begin() + static_cast<int64_t>(random.below(0, words.size()));
      // Most mutants that get past the syntax have a value changed.
      while (i % 4 != 0 && word != mutant.begin() && !word[-1].ends_with(':')) --word;
      *word = strangers[random.below(1, strangers.size())];
      try {
        write_deploy(graph(fmt::to_string(fmt::join(mutant, " "))), "net");
        ++built;
      } catch (const InputError&) {
        ++refused;
      }
    }
  }
  EXPECT_GT(built, 100);
  EXPECT_GT(refused, 100);
}

TEST_F(CaffeDeploy, WhatCaffe1LacksIsSpelledOut) {
  const Graph original = graph(R"(input: "x" input_dim: [2, 2, 6, 8]
      layer { type: "Bias" bottom: "x" top: "a" }
      layer { type: "Clip" bottom: "a" top: "a" clip_param { min: -1 max: 0.5 } }
      layer { type: "Pooling" bottom: "a" top: "y"
              pooling_param { pool: AVE kernel_size: 3 stride: 2 pad: 1 round_mode: FLOOR } })");
  EXPECT_THAT(write_deploy(original, "net"), testing::Not(testing::ContainsRegex("\"Clip\"|round_mode")));
  const TensorMap inputs{{"x", Filler{Filler::Kind::gaussian}.fill({2, 2, 6, 8}, Random(1))}};
  const TensorMap variables{{"a.bias", {{2}, {0.25F, -0.5F}}}};
  expect_agreement(compute_deployed(original, "y", inputs, variables), compute(original, "y", inputs, variables), "y");
}

TEST_F(CaffeDeploy, AClipMayLackEitherBound) {
  const auto expect_clipped = [&](const std::string& bounds, const std::vector<float>& expected) {
    const Graph original = graph(R"(input: "x" input_shape { dim: [1, 3] }
        layer { type: "Bias" bottom: "x" top: "a" }
        layer { type: "Clip" bottom: "a" top: "y" clip_param { )" +
                                 bounds + " } }");
    const TensorMap inputs{{"x", {{1, 3}, {-2, 0.25F, 3}}}};
    const TensorMap variables{{"a.bias", Tensor::filled({3}, 0)}};
    expect_agreement(compute_deployed(original, "y", inputs, variables), Tensor{{1, 3}, expected}, bounds);
  };
  expect_clipped("min: -1 max: 3.4e38", {-1, 0.25F, 3});
  expect_clipped("min: -3.4e38 max: 1", {-2, 0.25F, 1});
  expect_clipped("min: -3.4e38 max: 3.4e38", {-2, 0.25F, 3});
}

// Caffe 1.0 has no Swish to record.
TEST_F(CaffeDeploy, SwishFollowsItsFormula) {
  const Graph original = graph(R"(input: "x" input_shape { dim: [1, 3] }
      layer { type: "Bias" bottom: "x" top: "a" }
      layer { type: "Swish" bottom: "a" top: "y" swish_param { beta: 2 } })");
  const TensorMap inputs{{"x", {{1, 3}, {-1, 0, 0.5F}}}};
  const TensorMap variables{{"a.bias", Tensor::filled({3}, 0)}};
  const Tensor expected{{1, 3}, {-0.11920292F, 0, 0.36552929F}};
  expect_agreement(compute(original, "y", inputs, variables), expected, "y");
  expect_agreement(compute_deployed(original, "y", inputs, variables), expected, "y");
}

TEST_F(CaffeDeploy, LossesAndLabelsGiveWayToPredictions) {
  const Graph original = graph(R"(input: "x" input: "label" input: "target" input_shape { dim: [2, 1] }
      layer { type: "Bias" bottom: "x" top: "scores" }
      layer { type: "SoftmaxWithLoss" bottom: "scores" bottom: "label" top: "loss" }
      layer { type: "Accuracy" bottom: "scores" bottom: "label" top: "accuracy" }
      layer { type: "Bias" bottom: "x" top: "guess" }
      layer { type: "TanH" bottom: "target" top: "squashed" }
      layer { type: "EuclideanLoss" bottom: "squashed" bottom: "guess" top: "miss" })");
  const Graph deployed = graph(write_deploy(original, "net"), {Phase::test});
  EXPECT_EQ(deployed.inputs().size(), 1);
  EXPECT_THAT(deployed.outputs(),
              testing::ElementsAre(testing::Field(&Output::name, "guess"), testing::Field(&Output::name, "prob")));
}

TEST_F(CaffeDeploy, BuiltInNetsAreWrittenOrRefusedWithAReason) {
  for (const std::string_view name : zoo::names()) {
    const Graph original = test::build(zoo::net(name, Phase::train));
    if (name.starts_with("cosmoflow")) {
      EXPECT_THAT([&] { write_deploy(original, "net"); }, refuses("stock Caffe has Pooling only in 2-D"));
      continue;
    }
    const Graph deployed = graph(write_deploy(original, std::string(name)), {Phase::test});
    EXPECT_EQ(deployed.parameter_count(), original.parameter_count()) << name;
    EXPECT_EQ(deployed.flops(), original.flops()) << name;
  }
}

}  // namespace
}  // namespace convoy::caffe
