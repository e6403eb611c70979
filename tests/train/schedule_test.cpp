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

}  // namespace
}  // namespace convoy
