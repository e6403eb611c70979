#include <cmath>
#include <numeric>

#include "backend/cpu/cpu_backend.h"
#include "backend/trial.h"
#include "graph/training.h"
#include "support/expect.h"

namespace convoy::test {
namespace {

constexpr float kRate = 0.05F;
constexpr float kRateMultiplier = 2;
constexpr int kIterations = 3;

/// Moves the histories, and returns what is taken from the weight: the formulas of graph/ops/update.h.
double step_of(const Optimizer& o, double rate, int iteration, double g, double& h, double& v) {
  const double m = o.momentum;
  const double s = o.square_decay;
  const double old = h;
  switch (o.rule) {
    case Optimizer::Rule::sgd:
      return h = m * h + rate * g;
    case Optimizer::Rule::nesterov:
      h = m * h + rate * g;
      return (1 + m) * h - m * old;
    case Optimizer::Rule::adagrad:
      h += g * g;
      return rate * g / (std::sqrt(h) + o.epsilon);
    case Optimizer::Rule::rmsprop:
      h = s * h + (1 - s) * g * g;
      return rate * g / (std::sqrt(h) + o.epsilon);
    case Optimizer::Rule::adadelta: {
      h = m * h + (1 - m) * g * g;
      const double u = g * std::sqrt((v + o.epsilon) / (h + o.epsilon));
      v = m * v + (1 - m) * u * u;
      return rate * u;
    }
    case Optimizer::Rule::adam:
      break;
  }
  h = m * h + (1 - m) * g;
  v = s * v + (1 - s) * g * g;
  return rate * std::sqrt(1 - std::pow(s, iteration + 1)) / (1 - std::pow(m, iteration + 1)) * h /
         (std::sqrt(v) + o.epsilon);
}

Tensor draw(int64_t count, uint64_t seed) { return Filler{.kind = Filler::Kind::gaussian}.fill({count}, Random(seed)); }

Doubles expected_weights(const Recipe& recipe, int64_t count) {
  const Tensor first = draw(count, kIterations);
  Doubles w(first.values.begin(), first.values.end());
  Doubles h(count);
  Doubles v(count);
  for (int iteration = 0; iteration < kIterations; ++iteration) {
    const std::vector<float> gradient = draw(count, iteration).values;
    const double norm = std::sqrt(std::inner_product(gradient.begin(), gradient.end(), gradient.begin(), 0.0));
    const double clip = recipe.clip_norm >= 0 ? std::min(1.0, recipe.clip_norm / norm) : 1;
    for (int64_t i = 0; i < count; ++i) {
      const double pull = recipe.regularizer == Regularizer::l1 ? std::copysign(1, w[i]) : w[i];
      const double g = gradient[i] * clip / static_cast<double>(recipe.accumulation) + recipe.weight_decay * pull;
      w[i] -= step_of(recipe.optimizer, kRate * kRateMultiplier, iteration, g, h[i], v[i]);
    }
  }
  return w;
}

TEST(CpuUpdate, EveryRuleFollowsItsFormula) {
  Dice dice(1);
  for (int i = 0; i < 24; ++i) {
    const int64_t count = dice(1, i / 6 % 2 == 0 ? 40 : 40'000);
    const Recipe recipe{.optimizer = {static_cast<Optimizer::Rule>(i % 6), 0.9F, 0.95F, 1e-2F},
                        .weight_decay = 0.1F,
                        .regularizer = i / 12 == 0 ? Regularizer::l2 : Regularizer::l1,
                        .clip_norm = dice(0, 1) == 0 ? -1.0F : 4.0F,
                        .accumulation = dice(1, 2)};
    SCOPED_TRACE(fmt::format("case {} of {} weights", i, count));
    const Doubles expected = expected_weights(recipe, count);
    Graph net;
    net.add_variable({.name = "w", .shape = {count}, .rate_multiplier = kRateMultiplier});
    for_each_simd_target([&] {
      Solo ranks;
      const auto backend = make_cpu_backend({3}, ranks);
      const auto plan = backend->compile(update_graph(net, recipe));
      backend->write("w", draw(count, kIterations));
      const std::array inputs{std::span(&kRate, 1)};
      for (int iteration = 0; iteration < kIterations; ++iteration) {
        backend->write(gradient_name("w"), draw(count, iteration));
        plan->run({.inputs = inputs, .iteration = iteration});
      }
      EXPECT_TRUE(agrees(backend->read("w").values, expected));
    });
  }
}

TEST(CpuUpdate, TrustSetsEachParametersRate) {
  // |w| is 5, and |g| is 10 once it is averaged. A parameter of zeros has a t of 1.
  const auto moved = [](const Trust& trust, const std::vector<float>& w) {
    Graph net;
    net.add_variable({.name = "w", .shape = {2}, .rate_multiplier = kRateMultiplier});
    Solo ranks;
    const auto backend = make_cpu_backend({1}, ranks);
    const auto plan = backend->compile(update_graph(net, {.accumulation = 2, .trust = trust}));
    backend->write("w", {{2}, w});
    backend->write(gradient_name("w"), {{2}, {20, 0}});
    const std::array inputs{std::span(&kRate, 1)};
    plan->run({.inputs = inputs});
    return (w[0] - backend->read("w").values[0]) / 10;
  };
  using enum Trust::Policy;
  EXPECT_NEAR(moved({scale, 0.6F, 1}, {3, 4}), kRate * 0.2, 1e-6);
  EXPECT_NEAR(moved({scale, 0.6F, 1}, {0, 0}), kRate, 1e-6);
  EXPECT_NEAR(moved({clip, 0.02F}, {3, 4}), 0.01, 1e-6);
  EXPECT_NEAR(moved({clip, 0.6F}, {3, 4}), kRate, 1e-6);
}

}  // namespace
}  // namespace convoy::test
