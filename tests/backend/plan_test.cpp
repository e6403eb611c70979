#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "backend/built_in.h"
#include "backend/cpu/compile.h"
#include "backend/cpu/cpu_backend.h"
#include "backend/cpu/memory_planner.h"
#include "backend/trial.h"
#include "graph/ops/classification.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/inner_product.h"
#include "graph/ops/reshape.h"
#include "graph/training.h"
#include "support/expect.h"

namespace convoy::test {
namespace {

TEST(MemoryPlanner, BuffersThatLiveTogetherLieApart) {
  const Random random(1);
  std::vector<cpu::Buffer> buffers;
  int64_t total = 0;
  for (uint64_t i = 0; i < 300; ++i) {
    const auto draw = [&](uint64_t counter, uint64_t bound) {
      return static_cast<int64_t>(random.fork(i).below(counter, bound));
    };
    buffers.push_back({.floats = 1 + draw(0, 5000), .stages = {draw(1, 100), draw(1, 100) + 1 + draw(2, 10)}});
    total += buffers.back().floats;
  }
  const int64_t size = cpu::plan_memory(buffers);
  EXPECT_LT(size, total / 5);
  for (const cpu::Buffer& a : buffers) {
    EXPECT_LE(a.offset + a.floats, size);
    EXPECT_EQ(a.offset % 16, 0);
    for (const cpu::Buffer& b : buffers) {
      if (&a == &b || a.stages.end <= b.stages.begin || b.stages.end <= a.stages.begin) continue;
      EXPECT_TRUE(a.offset + a.floats <= b.offset || b.offset + b.floats <= a.offset);
    }
  }
}

TEST(CpuPlan, LayoutsAreConvertedOnlyAtTheEnds) {
  // The images on their way in, and a feature map that is flattened: once forward, and its gradient once back.
  for (const auto& [name, conversions] : {std::pair{"resnet50", 1},
                                          {"googlenet", 1},
                                          {"mobilenet-v2", 1},
                                          {"vgg16", 3},
                                          {"cosmoflow", 3},
                                          {"lenet", 2}}) {
    EXPECT_EQ(cpu::compile_program(gradient_graph(built_in(name, 2)), {}).conversions, conversions) << name;
  }
}

TEST(CpuPlan, SixtyFourThreadsShareCosmoFlowEvenly) {
  constexpr int kThreads = 64;
  const Graph graph = gradient_graph(built_in("cosmoflow", 1));
  int heavy_ops = 0;
  for (const cpu::Stage& stage : cpu::compile_program(graph, {kThreads}).stages) {
    if (stage.description.flops < graph.flops() / 100) continue;
    ++heavy_ops;
    // Threads meet after each step, so the op takes as long as the busiest thread of each, together.
    double longest = 0;
    double mean = 0;
    for (const cpu::Step& step : stage.steps) {
      std::vector<double> work(kThreads);
      for (int worker = 0; worker < step.division.workers(); ++worker) {
        work[worker] = static_cast<double>(step.cost(step.division.items_of_worker(worker)));
      }
      longest += std::ranges::max(work);
      mean += std::reduce(work.begin(), work.end()) / kThreads;
    }
    const OpProfile& op = stage.description;
    EXPECT_LE(longest / mean, 1.25) << op.layer << " " << op.op << " " << op.kernel;
    EXPECT_GE(mean * kThreads, op.flops / 2 / 8) << "the steps must account for the multiplications of " << op.layer;
  }
  EXPECT_EQ(heavy_ops, 14);  // Three passes of five convolutions, but for the first one's input gradient.
}

TEST(CpuPlan, RunsRepeatBitForBit) {
  for (const Graph& net : {built_in("resnet18", 3, {{3, 64, 64}}), built_in("cosmoflow", 1, {{4, 32, 32, 32}})}) {
    const std::vector<float> first = ReadyStep(net, 3).gradients();
    const ReadyStep again(net, 3);
    for (int i = 0; i < 3; ++i) EXPECT_TRUE(again.gradients() == first);
  }
}

TEST(CpuPlan, ThreadsDoNotChangeTheAnswer) {
  const Graph net = built_in("lenet", 13);
  const std::vector<float> alone = ReadyStep(net, 1).gradients();
  for (const int threads : {2, 5, 64}) EXPECT_TRUE(agrees(ReadyStep(net, threads).gradients(), alone)) << threads;
}

TEST(CpuPlan, GradientsAreAnnouncedWhenTheyAreFinal) {
  const ReadyStep step(built_in("lenet", 4), 2);
  const std::span<float> gradients = step.plan->gradients();
  std::vector<float> announced;
  int calls = 0;
  step.plan->run({.inputs = step.inputs, .on_gradients = [&](size_t ready) {
                    ASSERT_GT(ready, announced.size());
                    announced.insert(announced.end(), gradients.begin() + std::ssize(announced),
                                     gradients.begin() + static_cast<int64_t>(ready));
                    ++calls;
                  }});
  EXPECT_EQ(calls, 4);  // One for each layer.
  EXPECT_TRUE(std::ranges::equal(announced, gradients));
}

/// The second parameter's gradient is that of the sum, which the first one's is still to be made from.
TEST(CpuPlan, AnnouncedGradientsAreNotReadAgain) {
  Trial t;
  const ValueId x = t.input({1, 8});
  const ValueId label = t.labels({1}, 4);
  const ValueId y = t.add(Sum{}, {t.add(InnerProduct{}, {x, t.parameter({4, 8})}), t.parameter({1, 4})});
  t.graph.add_output({"loss", t.add(SoftmaxLoss{}, {y, label}), 1});
  const ReadyStep step(t.graph, 1);
  const std::vector<float> expected = step.gradients();

  std::vector<float> announced;
  step.plan->run({.inputs = step.inputs, .on_gradients = [&](size_t ready) {
                    for (float& value : step.plan->gradients().first(ready).subspan(announced.size())) {
                      announced.push_back(std::exchange(value, 1e9F));
                    }
                  }});
  EXPECT_EQ(announced, expected);
}

TEST(CpuPlan, UpdatesAwaitEachGradientInTurnUnlessTheyClip) {
  const Graph net = built_in("lenet", 4);
  const ReadyStep step(net, 1);
  const auto awaited = [&](const Recipe& recipe) {
    const float rate = 0;
    const std::array inputs = {std::span(&rate, 1)};
    std::vector<size_t> needs;
    step.backend->compile(update_graph(net, recipe))->run({.inputs = inputs, .await_gradients = [&](size_t needed) {
                                                             needs.push_back(needed);
                                                           }});
    return needs;
  };
  const std::vector<size_t> in_turn = awaited({});
  ASSERT_EQ(in_turn.size(), 8);
  EXPECT_LT(in_turn[1], 6000);  // The last layer's.
  EXPECT_EQ(std::ranges::max(in_turn), step.plan->gradients().size());
  EXPECT_EQ(awaited({.clip_norm = 1}), std::vector{step.plan->gradients().size()});
}

TEST(CpuPlan, LaterBatchesAddToTheGradients) {
  const Graph net = built_in("lenet", 4);
  const ReadyStep step(net, 2);
  std::vector<float> twice = step.gradients();
  for (float& value : twice) value *= 2;
  const auto later = step.backend->compile(gradient_graph(net, {.accumulate = true}));
  later->run({.inputs = step.inputs});
  EXPECT_EQ(later->gradients().data(), step.plan->gradients().data());
  EXPECT_TRUE(std::ranges::equal(later->gradients(), twice));
}

TEST(CpuPlan, NoGradientPassesAStop) {
  Trial t;
  const ValueId w = t.parameter({3});
  const std::string weights = t.conclude(t.add(Sum{{1, 5}}, {w, t.add(StopGradient{}, {w})}));
  EXPECT_TRUE(agrees(t.run(gradient_graph(t.graph)).at(gradient_name(t.name_of(w))).values, t.values().at(weights)));
}

TEST(CpuPlan, ALossIsDividedByTheLabelsOfAllRanks) {
  struct OthersHaveSixLabels final : Collective {
    int rank() const override { return 0; }
    int size() const override { return 2; }
    void sum(std::span<float> /*values*/) override { FAIL(); }
    void sum(std::span<double> values) override { values[0] += 6; }
    std::vector<std::string> gather_all(const std::string& /*bytes*/) override { return {}; }
  } ranks;
  Graph net;
  const ValueId scores = net.add_variable({.name = "scores", .shape = {3, 4}});
  net.add_output({"loss", net.add(SoftmaxLoss{.ignore_label = 9}, {scores, net.add_input("label", {3})}), 1});
  const auto backend = make_cpu_backend({}, ranks);
  const auto plan = backend->compile(gradient_graph(net, {.batch_share = 0.5}));
  const std::vector<float> labels{0, 9, 2};
  plan->run({.inputs = {{labels}}});
  EXPECT_NEAR(plan->output(0)[0], 2 * std::log(4.0) / 8, 1e-6);
}

}  // namespace
}  // namespace convoy::test
