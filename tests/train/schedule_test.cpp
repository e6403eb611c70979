#include "train/schedule.h"

#include <gtest/gtest.h>

namespace convoy {
namespace {

using Policy = Schedule::Policy;

TEST(Schedule, StepsFallOnTheirIteration) {
  const Schedule step = {.policy = Policy::step, .base = 8, .gamma = 0.5, .step_size = 10};
  EXPECT_EQ(rate_at(step, 9, 100), 8);
  EXPECT_EQ(rate_at(step, 10, 100), 4);
  EXPECT_EQ(rate_at(step, 35, 100), 1);

  const Schedule multistep = {.policy = Policy::multistep, .base = 8, .gamma = 0.5, .steps = {3, 50}};
  EXPECT_EQ(rate_at(multistep, 2, 100), 8);
  EXPECT_EQ(rate_at(multistep, 3, 100), 4);
  EXPECT_EQ(rate_at(multistep, 99, 100), 2);
}

TEST(Schedule, WarmUpGoesStraightTowardsTheBase) {
  const Schedule warm = {.policy = Policy::exp, .base = 8, .gamma = 0.5, .warmup = 3, .warmup_start = 2};
  EXPECT_EQ(rate_at(warm, 0, 100), 2);
  EXPECT_FLOAT_EQ(rate_at(warm, 2, 100), 6);
  EXPECT_EQ(rate_at(warm, 3, 100), 1);
}

TEST(Schedule, SmoothPoliciesFollowTheirFormulas) {
  EXPECT_EQ(rate_at({.policy = Policy::fixed, .base = 8, .gamma = 0.5}, 7, 100), 8);
  EXPECT_EQ(rate_at({.policy = Policy::exp, .base = 8, .gamma = 0.5}, 4, 100), 0.5);
  EXPECT_FLOAT_EQ(rate_at({.policy = Policy::inv, .base = 8, .gamma = 0.5, .power = 0.75}, 30, 100), 1);
  EXPECT_FLOAT_EQ(rate_at({.policy = Policy::poly, .base = 8, .power = 0.5}, 75, 100), 4);

  const Schedule sigmoid = {.policy = Policy::sigmoid, .base = 8, .gamma = -0.125, .step_size = 20};
  EXPECT_EQ(rate_at(sigmoid, 20, 100), 4);
  EXPECT_FLOAT_EQ(rate_at(sigmoid, 28, 100), 2.1515314F);
}

TEST(Schedule, TheCosineSpansWhatFollowsTheWarmUp) {
  const Schedule cosine = {.policy = Policy::cosine, .base = 10, .warmup = 10, .end = 2};
  EXPECT_FLOAT_EQ(rate_at(cosine, 5, 70), 5);
  EXPECT_FLOAT_EQ(rate_at(cosine, 10, 70), 10);
  EXPECT_FLOAT_EQ(rate_at(cosine, 30, 70), 8);
  EXPECT_FLOAT_EQ(rate_at(cosine, 40, 70), 6);
  EXPECT_FLOAT_EQ(rate_at(cosine, 70, 70), 2);
  EXPECT_FLOAT_EQ(rate_at(cosine, 9, 10), 9);
}

TEST(Schedule, APolynomialEndsAtTheFinalRate) {
  const Schedule poly = {.policy = Policy::poly, .base = 10, .power = 2, .end = 2};
  EXPECT_FLOAT_EQ(rate_at(poly, 0, 100), 10);
  EXPECT_FLOAT_EQ(rate_at(poly, 50, 100), 4);
  EXPECT_FLOAT_EQ(rate_at(poly, 100, 100), 2);
}

TEST(Schedule, EpochsAndTheRateFollowTheSamplesOfAnUpdate) {
  const Recipe stated = {
      .schedule = {.policy = Policy::multistep,
                   .base = 2,
                   .warmup_start = 2,
                   .factors = {1, 0.25F, 0.125F, 0},
                   .relative = {.warmup_epochs = 0.1F, .step_epochs = {1, 2.5F, 1e30F}, .base_batch = 6}},
      .accumulation = 2};
  const Recipe recipe = fitted_to_data(stated, 1200, 15);  // 40 updates of 30 samples make an epoch.
  EXPECT_EQ(recipe.optimizer.blend.epochs_per_iteration, 0.025);
  const std::vector<std::pair<int64_t, float>> rates{{0, 2},     {2, 6},     {4, 10},     {39, 10},
                                                     {40, 2.5F}, {99, 2.5F}, {100, 1.25F}};
  for (const auto& [iteration, rate] : rates) EXPECT_EQ(rate_at(recipe.schedule, iteration, 200), rate) << iteration;
}

}  // namespace
}  // namespace convoy
