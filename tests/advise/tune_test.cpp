#include <gmock/gmock.h>

#include <cmath>
#include <functional>

#include "advise/tune/output.h"
#include "advise/tune/search.h"
#include "advise/tune/summary.h"

namespace convoy::tune {
namespace {

using Job = std::function<Trial(const Setting&)>;

Space space_of(const Words& parameters) {
  Space space;
  for (const std::string& text : parameters) space.add(parse_parameter(text));
  return space;
}

Sweep run(const Space& space, const Job& job, const Budget& budget = {}, uint64_t seed = 0) {
  Sweep sweep{.space = space};
  while (const std::optional<Setting> setting = next_setting(sweep, budget, Random(seed))) {
    Trial& trial = sweep.trials.emplace_back(job(*setting));
    trial.setting = *setting;
    trial.seconds = std::isnan(trial.figure) ? 1 : trial.figure;
  }
  return sweep;
}

TEST(Search, FindsTheBottomOfABowlInAFewTrials) {
  const Space space = space_of({"a=0,1,2,3,4", "b=0,1,2,3,4", "c=x,y,z", "d=p,q"});
  const Job bowl = [](const Setting& s) -> Trial {
    if (s[0] == 4 && s[1] == 4) return {.outcome = Outcome::crashed};
    return {.figure = 10 + std::pow(s[0] - 3.0, 2) + std::pow(s[1] - 1.0, 2) + (s[2] == 2 ? 0 : 3)};
  };
  double mean = 0;
  for (int seed = 0; seed < 20; ++seed) {
    const Sweep sweep = run(space, bowl, {15}, seed);
    EXPECT_EQ(sweep.trials.size(), 15);
    mean += summarize(sweep).value().best_figure / 20;
  }
  EXPECT_LT(mean, 10.5);  // Random search ends at 11.4.
}

TEST(Search, FollowsADiagnosis) {
  const Space space = space_of({"heap=2g,1g,4g,8g", "a=1,2,3", "b=1,2,3"});
  const Job starved = [](const Setting& s) -> Trial {
    if (s[0] < 2) return {.outcome = Outcome::out_of_memory, .losses = {{Bottleneck::memory, 1}}};
    return {.figure = 1};
  };
  for (int seed = 0; seed < 20; ++seed) EXPECT_EQ(run(space, starved, {2}, seed).trials[1].outcome, Outcome::done);
}

TEST(Search, KeepsToItsSeconds) {
  const Sweep sweep =
      run(space_of({"a=1,2,3,4,5,6,7,8"}), [](const Setting&) { return Trial{.figure = 2}; }, {.seconds = 10});
  EXPECT_EQ(sweep.trials.size(), 5);
}

TEST(Summary, NoiseAloneIsSeldomTakenForAGain) {
  const Space space = space_of({"a=1,2,3,4", "b=1,2,3"});
  const auto claims = [&](double gain) {
    int count = 0;
    for (int seed = 0; seed < 200; ++seed) {
      const Job job = [&, random = Random(seed), i = uint64_t{0}](const Setting& s) mutable {
        return Trial{.figure = std::exp(0.04 * random.normal(i++)) / (s[0] == 3 ? gain : 1)};
      };
      const Summary summary = summarize(run(space, job)).value();
      count += summary.best != space.initial() && !summary.is_within_noise ? 1 : 0;
    }
    return count;
  };
  EXPECT_LT(claims(1), 20);
  EXPECT_GT(claims(1.3), 180);
}

TEST(Summary, EffectsAreToldApartInAnUnevenSweep) {
  Sweep sweep{.space = space_of({"a=1,2", "b=1,2,3"})};
  sweep.trials = {{.setting = {0, 0}, .figure = 6}, {.setting = {1, 0}, .figure = 3}, {.setting = {1, 1}, .figure = 1}};
  const Summary summary = summarize(sweep).value();
  EXPECT_NEAR(summary.effects[0][0].figure, 2, 1e-6);
  EXPECT_NEAR(summary.effects[1][0].figure, 3, 1e-6);
  EXPECT_TRUE(std::isnan(summary.effects[1][2].figure));
  EXPECT_NEAR(summary.gain, 6, 1e-9);
}

TEST(Output, TheLastFigureOfItsNameCounts) {
  EXPECT_EQ(find_figure("loss 3\nloss: 2.5e-1 s\nval_loss=7 losses 9 loss info", "loss"), 0.25);
  EXPECT_EQ(find_figure(R"({"loss": -2, "n": 1})", "loss"), -2);
  EXPECT_EQ(find_figure("Total time (s) = +12", "time (s)"), 12);
  EXPECT_EQ(find_figure("loss 3\nloss nan\n", "loss"), std::nullopt);
  EXPECT_EQ(find_figure("loss", "loss"), std::nullopt);
}

TEST(Space, ABriefDescriptionHasOnlyWhatVaries) {
  const Space space = space_of({"a=1", "b=x,y", "c=2", "d=p,q"});
  EXPECT_EQ(space.describe({0, 1, 0, 0}), "a=1 b=y c=2 d=p");
  EXPECT_EQ(space.describe({0, 1, 0, 0}, /*is_brief=*/true), "b=y d=p");
  EXPECT_EQ(space_of({"a=1", "c=2"}).describe({0, 0}, /*is_brief=*/true), "a=1 c=2");
}

TEST(Space, ValuesAreFilledInOnce) {
  EXPECT_THAT(fill_in({"{a}{b}", "${HOME} {{a}} {a"}, {{"a", "{b}"}, {"b", ""}}),
              testing::ElementsAre("{b}", "${HOME} {{b}} {a"));
}

}  // namespace
}  // namespace convoy::tune
