#include "formats/caffe/solver.h"

#include "formats/caffe_files.h"

namespace convoy::caffe {
namespace {

using test::refuses;
using testing::ElementsAre;
using testing::FieldsAre;
using Rule = Optimizer::Rule;
using Policy = Schedule::Policy;

constexpr const char* kNet = R"(name: "common" input: "x" input_shape { dim: [2, 3] }
    layer { type: "Bias" bottom: "x" top: "train" include { phase: TRAIN } }
    layer { type: "TanH" bottom: "x" top: "test" include { phase: TEST not_stage: "other" } }
    layer { type: "TanH" bottom: "x" top: "other" include { stage: "other" } })";

class CaffeSolver : public test::CaffeFiles {
 protected:
  CaffeSolver() { scratch_.write("common.prototxt", kNet); }

  Solver solver(const std::string& text, const std::vector<std::string>& overrides = {}) {
    return read_solver(scratch_.write("solver.prototxt", text), {overrides}, notify_);
  }
  /// A sound solver on line 1, and more on line 2.
  Solver with(const std::string& more, const std::vector<std::string>& overrides = {}) {
    return solver("net: 'common.prototxt' base_lr: 0.1 lr_policy: 'fixed'\n" + more, overrides);
  }
};

/// The fields that Caffe itself has.
auto caffes(const Optimizer& o) { return std::tie(o.rule, o.momentum, o.square_decay, o.epsilon); }
auto caffes(const Schedule& s) { return std::tie(s.policy, s.base, s.gamma, s.power, s.step_size, s.steps); }
auto caffes(const Recipe& r) { return std::tie(r.weight_decay, r.regularizer, r.clip_norm, r.accumulation); }

std::string output_of(const Net& net) { return test::build(net).outputs().at(0).name; }

TEST_F(CaffeSolver, EveryFieldArrives) {
  const Solver read = solver(R"(net: "common.prototxt" type: "Adam" momentum: 0.5 momentum2: 0.75 delta: 0.125
      base_lr: 2 lr_policy: "inv" gamma: 3 power: 4 weight_decay: 5 regularization_type: "L1" clip_gradients: 6
      iter_size: 7 max_iter: 8 display: 9 average_loss: 10 test_interval: 11 test_iter: 12 test_initialization: false
      snapshot: 13 snapshot_prefix: "p" snapshot_after_train: false snapshot_format: HDF5 random_seed: 0 solver_mode: GPU
      weights: "a, b" weights: "c")");
  EXPECT_THAT(caffes(read.recipe.optimizer), FieldsAre(Rule::adam, 0.5F, 0.75F, 0.125F));
  EXPECT_THAT(caffes(read.recipe.schedule), FieldsAre(Policy::inv, 2, 3, 4, 0, testing::IsEmpty()));
  EXPECT_THAT(caffes(read.recipe), FieldsAre(5, Regularizer::l1, 6, 7));
  EXPECT_THAT(read, FieldsAre(testing::_, 8, 9, 10, 11, ElementsAre(12), false, 13, "p", false, true,
                              testing::Optional(0U), ElementsAre("a", "b", "c"), true, testing::_, testing::SizeIs(1)));
  EXPECT_THAT(notices_, testing::IsEmpty());
}

TEST_F(CaffeSolver, DefaultsAreCaffes) {
  const Solver read = with("");
  EXPECT_THAT(caffes(read.recipe.optimizer), FieldsAre(Rule::sgd, 0, 0, 1e-8F));
  EXPECT_THAT(read.recipe, FieldsAre(testing::_, testing::_, 0, Regularizer::l2, -1, 1,
                                     FieldsAre(Trust::Policy::none, 0, 0), 0, false, std::nullopt));
  EXPECT_EQ(read.recipe.schedule.warmup, 0);
  EXPECT_FALSE(read.seed);
  EXPECT_FALSE(read.asks_for_gpu);
  EXPECT_TRUE(read.test_nets.empty());
  EXPECT_THAT(caffes(with("solver_type: RMSPROP").recipe.optimizer), FieldsAre(Rule::rmsprop, 0, 0.99F, 1e-8F));
}

TEST_F(CaffeSolver, TheForksWarmUpAndTrust) {
  for (const char* fields : {"warmup_iter: 5 warmup_start_lr: 0.25", "rampup_interval: 5 rampup_lr: 0.25"}) {
    const Schedule schedule = with(fields).recipe.schedule;
    EXPECT_EQ(schedule.warmup, 5);
    EXPECT_EQ(schedule.warmup_start, 0.25F);
  }
  using enum Trust::Policy;
  EXPECT_THAT(with("local_lr_auto: true weight_decay: 2").recipe.trust, FieldsAre(scale, 0.001F, 2));
  EXPECT_THAT(with("local_lr_auto: true local_gw_ratio: 3").recipe.trust, FieldsAre(scale, 3, 0));
  EXPECT_THAT(with("larc: true weight_decay: 2").recipe.trust, FieldsAre(scale, 0.001F, 0));
  EXPECT_THAT(with("larc: true larc_policy: 'clip' larc_eta: 3").recipe.trust, FieldsAre(clip, 3, 0));
  EXPECT_THAT(notices_, testing::IsEmpty());

  EXPECT_EQ(with("larc_eta: 3").recipe.trust.policy, none);
  EXPECT_THAT(notices_, ElementsAre("solver.prototxt:2: larc_eta has no effect with larc off"));
  EXPECT_THAT([&] { with("larc: true larc_policy: 'auto'"); }, refuses("must be scale, clip or gradient"));
  EXPECT_THAT([&] { with("larc: true local_lr_auto: true"); }, refuses("exclude each other"));
  EXPECT_THAT([&] { with("warmup_iter: 1 rampup_interval: 1"); }, refuses("give only one"));
}

TEST_F(CaffeSolver, FieldsForLargeBatchesArrive) {
  const Recipe recipe = with(R"(type: "RMSpropWarmup" rms_lr: 1 rms_center: 2 rms_period: 3 base_batch_size: 4
      warmup_epochs: 0.5 warmup_start_lr: 5 step_epochs: [6, 7.5] label_smoothing: 0.25 sync_batch_norm: true
      moving_average_fraction: 0)",
                             {"lr_policy=multistep", "step_factors=8,9,10"})
                            .recipe;
  EXPECT_THAT(recipe.optimizer, FieldsAre(Rule::rmsprop_warmup, 0.9F, 0.99F, 1e-8F, FieldsAre(1, 2, 3, 0)));
  EXPECT_THAT(recipe.schedule.relative, FieldsAre(0.5F, ElementsAre(6, 7.5F), 4));
  EXPECT_THAT(recipe.schedule.factors, ElementsAre(8, 9, 10));
  EXPECT_EQ(recipe.schedule.warmup_start, 5);
  EXPECT_EQ(recipe.label_smoothing, 0.25F);
  EXPECT_TRUE(recipe.sync_batch_norm);
  EXPECT_EQ(recipe.statistics_keep, 0);

  EXPECT_THAT(caffes(with("type: 'AdamW'").recipe.optimizer), FieldsAre(Rule::adamw, 0.9F, 0.999F, 1e-8F));
  EXPECT_EQ(with("type: 'AdamW' momentum: 0").recipe.optimizer.momentum, 0);
  EXPECT_THAT(with("type: 'LARS' trust_coefficient: 2").recipe.trust, FieldsAre(Trust::Policy::scale, 2, 0));
  EXPECT_EQ(with("larc: true larc_policy: 'gradient'").recipe.trust.policy, Trust::Policy::gradient);
  EXPECT_EQ(with("min_lr: 2", {"lr_policy=cosine"}).recipe.schedule.end, 2);
  EXPECT_EQ(make_solver({.schedule = {.warmup = 9}}, {{"warmup_epochs=0"}}, notify_).recipe.schedule.warmup, 0);
  EXPECT_THAT(notices_, testing::IsEmpty());

  with("min_lr: 2 step_epochs: 1 trust_coefficient: 1 rms_lr: 1");
  EXPECT_THAT(notices_, testing::AllOf(testing::SizeIs(4), testing::Each(testing::HasSubstr("has no effect with"))));
}

TEST_F(CaffeSolver, BadFieldsForLargeBatchesAreNamed) {
  const std::vector<std::pair<std::string, std::string>> lines{
      {"label_smoothing: 1", ":2: label_smoothing must be at least 0 and below 1"},
      {"moving_average_fraction: -1", ":2: moving_average_fraction must be at least 0"},
      {"base_batch_size: 0", ":2: base_batch_size must be at least 1"},
      {"warmup_epochs: -1", ":2: warmup_epochs must not be negative"},
      {"warmup_epochs: 1 warmup_iter: 1", ":2: warmup_epochs takes the place of"},
      {"step_epochs: 1 stepvalue: 1", ":2: step_epochs takes the place of"},
      {"step_epochs: [2, 1]", ":2: step_epochs must rise"},
      {"stepvalue: [1, 2] step_factors: [1, 2]", "one for each step: 3, not 2"},
      {"type: 'LARS' larc: true", ":2: type LARS excludes"},
      {"type: 'LARS' trust_coefficient: 0", ":2: trust_coefficient must be above 0"},
      {"type: 'RMSpropWarmup' rms_period: 0", ":2: rms_period must be above 0"},
  };
  for (const auto& [line, cause] : lines) EXPECT_THAT([&] { with(line, {"lr_policy=multistep"}); }, refuses(cause));
}

TEST_F(CaffeSolver, TestNetsComeInCaffesOrderEachInItsState) {
  scratch_.write("own.prototxt", "input: 'x' input_shape { dim: 1 } layer { type: 'TanH' bottom: 'x' top: 'file' }");
  const Solver read = with(R"(test_interval: 1 test_iter: [1, 2, 3, 4] test_net: "own.prototxt"
      test_net_param { input: "x" input_shape { dim: 1 } layer { type: "TanH" bottom: "x" top: "inline" } }
      test_state {} test_state {} test_state {} test_state { stage: "other" })");
  EXPECT_EQ(output_of(read.train_net.value()), "train");
  std::vector<std::string> outputs;
  std::ranges::transform(read.test_nets, std::back_inserter(outputs), output_of);
  EXPECT_THAT(outputs, ElementsAre("inline", "file", "test", "other"));
}

TEST_F(CaffeSolver, ATestNetInAnotherFileSharesByLayerName) {
  const std::string input = "input: 'x' input_shape { dim: [2, 3] }";
  const std::string second = "layer { name: 'b' type: 'Bias' bottom: 'x' top: 'b' param { name: 'w' } }";
  scratch_.write("a", input + "layer { name: 'a' type: 'Bias' bottom: 'x' top: 'a' param { name: 'w' } }" + second);
  scratch_.write("b", input + second);
  const Solver read =
      solver("train_net: 'a' test_net: 'b' test_iter: 1 test_interval: 1 base_lr: 1 lr_policy: 'fixed'");
  EXPECT_THAT(test::variable_names(test::build(read.test_nets.at(0))), ElementsAre("a.bias"));
}

TEST_F(CaffeSolver, PathsAreFoundFromTheFoldersAbove) {
  scratch_.write("project/examples/a/net.prototxt",
                 "layer { type: 'Data' top: 'x' data_param { source: 'data/db' batch_size: 1 } }");
  scratch_.write("project/data/db/data.mdb", "");
  const auto weights = scratch_.write("project/examples/a/start", "");
  const auto file = scratch_.write("project/examples/a/solver.prototxt",
                                   "net: 'examples/a/net.prototxt' weights: 'start' base_lr: 1 lr_policy: 'fixed'");
  const Solver read = read_solver(file, {}, notify_);
  EXPECT_TRUE(
      std::filesystem::equivalent(read.train_net.value().feeds.at(0).source, scratch_.path() / "project/data/db"));
  EXPECT_TRUE(std::filesystem::equivalent(read.weights.at(0), weights));

  EXPECT_EQ(solver("net: '/home/author/common.prototxt' base_lr: 1 lr_policy: 'fixed'").train_net.value().name,
            "common");
  EXPECT_THAT(notices_, ElementsAre(testing::HasSubstr("is not there, so common.prototxt is read")));
}

TEST_F(CaffeSolver, OverridesReplaceAnyField) {
  const Solver read = with("stepvalue: 1 solver_type: ADAM snapshot_prefix: 'old' random_seed: 3 solver_mode: GPU",
                           {"base_lr=1e-3", "lr_policy=multistep", "stepvalue=10,20", "type='Nesterov'",
                            "random_seed=", "snapshot_prefix=a b,\"é\\", "weights=x.h5,y.h5", "solver_mode=cpu",
                            "test_iter=[5]", "test_interval=2", "test_state={ stage: 'other' }"});
  EXPECT_THAT(caffes(read.recipe.schedule), FieldsAre(Policy::multistep, 1e-3F, 0, 0, 0, ElementsAre(10, 20)));
  EXPECT_EQ(read.recipe.optimizer.rule, Rule::nesterov);
  EXPECT_EQ(read.snapshot_prefix, "a b,\"é\\");
  EXPECT_THAT(read.weights, ElementsAre("x.h5", "y.h5"));
  EXPECT_FALSE(read.seed);
  EXPECT_FALSE(read.asks_for_gpu);
  EXPECT_EQ(output_of(read.test_nets.at(0)), "other");
}

TEST_F(CaffeSolver, OverridesApplyToARecipe) {
  const Recipe recipe{{Rule::adam, 0.5F, 0.25F, 0.125F}, {Policy::step, 1, 2, 0, 3}, 4, Regularizer::l1, 5, 6};
  const Solver made = make_solver(recipe, {{"max_iter=7", "gamma=0.5", "test_iter=2"}}, notify_);
  EXPECT_THAT(caffes(made.recipe.optimizer), FieldsAre(Rule::adam, 0.5F, 0.25F, 0.125F));
  EXPECT_THAT(caffes(made.recipe.schedule), FieldsAre(Policy::step, 1, 0.5F, 0, 3, testing::IsEmpty()));
  EXPECT_THAT(caffes(made.recipe), FieldsAre(4, Regularizer::l1, 5, 6));
  EXPECT_EQ(made.iterations, 7);
  EXPECT_FALSE(made.train_net);
  EXPECT_THAT(notices_, testing::IsEmpty());
  EXPECT_EQ(make_solver({}, {{"type=Adam"}}, notify_).recipe.optimizer.square_decay, 0.999F);
}

TEST_F(CaffeSolver, NetsAreNotReadWhereTheCallerHasOne) {
  const auto file = scratch_.write("solver.prototxt", "net: 'absent' base_lr: 1 lr_policy: 'fixed'");
  EXPECT_FALSE(read_solver(file, {.read_nets = false}, notify_).train_net);
}

TEST_F(CaffeSolver, FieldsThatDoNotApplyAreTold) {
  with("gamma: 0.1\ndevice_id: 1", {"momentum2=0.5"});
  EXPECT_THAT(notices_, testing::UnorderedElementsAre("solver.prototxt:2: gamma has no effect with lr_policy \"fixed\"",
                                                      "solver.prototxt:3: device_id has no effect",
                                                      "--set momentum2=0.5: momentum2 has no effect with SGD"));
}

TEST_F(CaffeSolver, ProblemsOfTheSolverAndItsNetComeTogetherAndOnce) {
  scratch_.write("common.prototxt", "input: 'x'\nlayer { name: 'a' type: 'Odd' bottom: 'x' top: 'a' }");
  EXPECT_THAT(problems([&] { with("test_iter: 1 test_interval: 1 warp: 9\niter_size: 0"); }),
              ElementsAre("common.prototxt:2: layer \"a\": the layer type \"Odd\" is not supported",
                          "solver.prototxt:2: the field warp is not supported",
                          "solver.prototxt:3: iter_size must be at least 1, not 0"));
}

TEST_F(CaffeSolver, BadSettingsAreNamed) {
  const std::vector<std::pair<std::string, std::string>> lines{
      {"type: 'Lion'", ":2: type must be one of"},
      {"type: 'SGD' solver_type: SGD", ":2: solver_type is the old form"},
      {"type: 'AdaGrad' momentum: 0.9", ":2: momentum must be 0 with AdaGrad"},
      {"type: 'RMSProp' rms_decay: 1", ":2: rms_decay must be at least 0 and below 1"},
      {"regularization_type: 'L3'", ":2: regularization_type must be one of"},
      {"average_loss: 0", ":2: average_loss must be at least 1"},
      {"max_iter: -1", ":2: max_iter must be at least 0"},
      {"test_iter: 1", "test_interval is missing"},
      {"test_net: 'common.prototxt'", "test_iter is needed once for each test net"},
      {"test_iter: [1, 1] test_interval: 1 test_state {}", ":2: test_state is needed once for each test net"},
      {"train_net: 'common.prototxt'", "give exactly one of net,"},
  };
  for (const auto& [line, cause] : lines) EXPECT_THAT([&] { with(line); }, refuses(cause));

  const std::vector<std::pair<std::string, std::string>> overrides{
      {"base_lr", "--set base_lr: expected FIELD=VALUE"},
      {"=1", "--set =1: expected the name of a field"},
      {"rate=1", "--set rate=1: the field rate is not supported"},
      {"max_itr=1", "the field max_itr is not supported; did you mean max_iter?"},
      {"base_rl=1", "the field base_rl is not supported; did you mean base_lr?"},
      {"momentun=1", "the field momentun is not supported; did you mean momentum?"},
      {"base_lr=fast", "--set base_lr=fast: base_lr should be a finite number"},
      {"base_lr=-1", "--set base_lr=-1: base_lr must not be negative"},
      {"base_lr=", "base_lr is missing"},
      {"lr_policy=plateau", "--set lr_policy=plateau: lr_policy must be one of"},
      {"lr_policy=step", "stepsize must be at least 1, not 0"},
      {"net=absent", "--set net=absent: net \"absent\" is not in the working directory"},
  };
  for (const auto& [assignment, cause] : overrides) EXPECT_THAT([&] { with("", {assignment}); }, refuses(cause));
}

}  // namespace
}  // namespace convoy::caffe
