// Two nets that regress cosmological parameters from a volume of dark-matter counts. Each predicts as many values as a
// label has.

#include <fmt/format.h>

#include <array>

#include "graph/ops/activation.h"
#include "graph/ops/distance.h"
#include "graph/ops/elementwise.h"
#include "graph/zoo/builder.h"
#include "graph/zoo/models.h"

namespace convoy::zoo {
namespace {

constexpr Filler kGlorot{.kind = Filler::Kind::xavier, .fan = Filler::Fan::average};
constexpr Kernel kHalve{.size = 2, .stride = 2, .round_up = false};

/// The net of the MLPerf HPC benchmark.
Graph build_mlperf(const ShapeMap& inputs, Phase phase) {
  constexpr float kSlope = 0.3F;
  Builder net(inputs, phase, {.convolution = kGlorot, .dense = kGlorot});
  ValueId x = net.data();
  for (int i = 1; i <= 5; ++i) {
    x = net.convolution(fmt::format("conv{}", i), x, int64_t{16} << i, {.size = 3, .pad = 1});
    x = net.relu(fmt::format("relu{}", i), x, kSlope);
    x = net.max_pool(fmt::format("pool{}", i), x, kHalve);
  }
  x = net.dropout("drop1", net.relu("fc1_relu", net.dense("fc1", x, 128), kSlope), 0.5F);
  x = net.dropout("drop2", net.relu("fc2_relu", net.dense("fc2", x, 64), kSlope), 0.5F);
  x = net.layer("tanh", Activation{.kind = Activation::Kind::tanh}, {net.dense("fc3", x, net.label_size())});
  // Labels lie in [-1, 1], whose ends a bare tanh never reaches.
  x = net.layer("prediction", Sum{.coefficients = {1.2F}}, {x});
  return net.regress(x, DistanceLoss{.distance = DistanceLoss::Distance::squared, .per_element = true});
}

/// The net of Mathuriya et al., SC18.
Graph build_sc18(const ShapeMap& inputs, Phase phase) {
  struct Stage {
    int64_t channels;
    Kernel kernel;
    bool pools = false;
  };
  constexpr auto kStages = std::to_array<Stage>({{.channels = 16, .kernel = {.size = 3}, .pools = true},
                                                 {.channels = 32, .kernel = {.size = 4}, .pools = true},
                                                 {.channels = 64, .kernel = {.size = 4}, .pools = true},
                                                 {.channels = 128, .kernel = {.size = 3, .stride = 2}},
                                                 {.channels = 256, .kernel = {.size = 3}},
                                                 {.channels = 256, .kernel = {.size = 2}},
                                                 {.channels = 256, .kernel = {.size = 2}}});
  constexpr float kSlope = 0.01F;
  Builder net(inputs, phase, {.convolution = kGlorot, .dense = kGlorot});
  ValueId x = net.data();
  for (int i = 1; const Stage& stage : kStages) {
    x = net.convolution(fmt::format("conv{}", i), x, stage.channels, stage.kernel);
    x = net.relu(fmt::format("relu{}", i), x, kSlope);
    if (stage.pools) x = net.average_pool(fmt::format("pool{}", i), x, kHalve);
    ++i;
  }
  x = net.relu("fc1_relu", net.dense("fc1", net.dropout("drop1", x, 0.5F), 2048), kSlope);
  x = net.relu("fc2_relu", net.dense("fc2", net.dropout("drop2", x, 0.5F), 256), kSlope);
  x = net.dense("fc3", net.dropout("drop3", x, 0.5F), net.label_size());
  return net.regress(x, DistanceLoss{.distance = DistanceLoss::Distance::absolute, .per_element = true});
}

}  // namespace

Model cosmoflow() {
  return {.name = "cosmoflow",
          .build = build_mlperf,
          .sample = {4, 128, 128, 128},
          .label = {4},
          .batch = 1,
          .recipe = momentum_sgd(0.001F / 64, 0)};
}

Model cosmoflow_sc18() {
  return {.name = "cosmoflow-sc18",
          .build = build_sc18,
          .sample = {1, 128, 128, 128},
          .label = {3},
          .batch = 1,
          .recipe = {.optimizer = {.rule = Optimizer::Rule::adam, .momentum = 0.9F, .square_decay = 0.999F},
                     .schedule = {.policy = Schedule::Policy::poly, .base = 1e-4F, .power = 1}}};
}

}  // namespace convoy::zoo
