#include "checkpoint/model_file.h"

#include "graph/ops/dropout.h"
#include "graph/ops/inner_product.h"
#include "graph/serialize.h"
#include "support/expect.h"
#include "support/scratch_directory.h"

namespace convoy::test {
namespace {

Graph classifier(Phase phase, int64_t batch) {
  Graph graph;
  ValueId x = graph.add_input("data", {batch, 1, 2, 2});
  graph.add_input("label", {batch});
  const ValueId w = graph.add_variable({.name = "w", .shape = {3, 4}});
  if (phase == Phase::train) x = graph.add(Dropout{}, {x});
  graph.add_output({"scores", graph.add(InnerProduct{}, {x, w})});
  return graph;
}

Feed feed_for(Phase phase) {
  const bool train = phase == Phase::train;
  return {.origin = {"images", "net.prototxt:3"},
          .columns = {{"data", Shape{1, 2, 2}}, {"label"}},
          .source = train ? "train_lmdb" : "test_lmdb",
          .batch = train ? 8 : 5,
          .shuffle = train,
          .transform = {.scale = 1 / 255.0F,
                        .crop = 2,
                        .mirror = train,
                        .mean = Tensor::filled({1, 3, 3}, train ? 7 : 9),
                        .color = train ? Color::rgb : Color::grey,
                        .resize = train ? Resize{} : Resize{Resize::Kind::stretch, 2, 3, 0.5F, false},
                        .deviation = {2.5F},
                        .log1p = train,
                        .augmentation = train ? std::optional(Augmentation{.flip = true}) : std::nullopt}};
}

BuiltNet built(Phase phase) { return {{feed_for(phase)}, classifier(phase, 8)}; }

struct ModelFile : testing::Test {
  const ScratchDirectory directory;
  const std::filesystem::path path = directory.path() / kModelFileName;
  const TensorMap weights{{"w", Tensor::filled({3, 4}, 0.5)}};
};

TEST_F(ModelFile, GivesBackBothPhasesAtAnyBatchSize) {
  write_model(path, {"tiny", built(Phase::test), built(Phase::train)}, TensorStream::of(weights));
  const Model model = read_model(directory.path());
  EXPECT_EQ(model.weights, weights);
  EXPECT_EQ(read_weights(path), weights);

  for (const Phase phase : {Phase::train, Phase::test}) {
    const Net net = (phase == Phase::train ? model.train : model.test).value_or(Net{});
    ASSERT_EQ(net.name, "tiny");
    EXPECT_EQ(serialize(net.build({{"data", {2, 1, 2, 2}}, {"label", {2}}})), serialize(classifier(phase, 2)));

    ASSERT_EQ(net.feeds.size(), 1U);
    const Feed& feed = net.feeds[0];
    const Feed saved = feed_for(phase);
    EXPECT_EQ(std::tie(feed.origin.layer, feed.source, feed.batch, feed.shuffle, feed.transform),
              std::tie(saved.origin.layer, saved.source, saved.batch, saved.shuffle, saved.transform));
    EXPECT_EQ(feed.columns.at(0).shape, saved.columns[0].shape);
    EXPECT_EQ(feed.columns.at(1).shape, std::nullopt);
  }
}

TEST_F(ModelFile, KeepsTheTaskAndSoDoesItsUsage) {
  const Task task{Task::Kind::segmentation, "scores", "label", {"sky", "caf\u00e9 \"x\""}, 255};
  write_model(path, {.test = built(Phase::test), .task = task, .from_onnx = true}, TensorStream::of(weights));
  EXPECT_EQ(read_model(path).test.value_or(Net{}).task, task);
  EXPECT_TRUE(read_model(path).from_onnx);

  Net net{.feeds = {Feed{}}};
  apply_usage(encode_usage(built(Phase::train), task), net);
  EXPECT_EQ(net.feeds[0].transform, feed_for(Phase::train).transform);
  EXPECT_EQ(net.task, (Task{task.kind, "", "", task.classes, 255}));
  EXPECT_THAT([&] { apply_usage("{}", net); }, refuses("is damaged"));
}

TEST_F(ModelFile, OpensVersion1) {
  const std::string model = R"({"version": 1, "name": "old", "feeds": {"test": [{
      "layer": "data", "columns": [{"input": "data", "shape": [1, 2, 2]}, {"input": "label"}], "source": "", "batch": 4,
      "shuffle": true, "scale": 0.5, "crop": 0, "mirror": false, "color": "grey", "resize": 2}]}})";
  write_safetensors(path, TensorStream::of(weights),
                    {{"model", model}, {"graph.test", serialize(classifier(Phase::test, 4))}});
  EXPECT_EQ(read_model(path).test.value_or(Net{}).feeds.at(0).transform,
            (Transform{.scale = 0.5, .color = Color::grey, .resize = {Resize::Kind::crop, 2, 2}}));
}

TEST_F(ModelFile, MayLackAPhase) {
  write_model(path, {.test = built(Phase::test)}, TensorStream::of(weights));
  EXPECT_TRUE(read_model(path).test);
  EXPECT_FALSE(read_model(path).train);
}

TEST_F(ModelFile, PlainTensorsAreWeightsButNoModel) {
  write_safetensors(path, TensorStream::of(weights));
  EXPECT_EQ(read_weights(path), weights);
  EXPECT_THAT([&] { read_model(path); }, refuses("give it as --weights"));
}

TEST_F(ModelFile, RefusesALaterVersionAndFeedsThatDoNotFit) {
  write_safetensors(path, TensorStream::of(weights), {{"model", R"({"version": 3})"}});
  EXPECT_THAT([&] { read_model(path); }, refuses("format version 3"));

  BuiltNet net = built(Phase::test);
  net.feeds[0].columns.pop_back();
  write_model(path, {.test = net}, TensorStream::of(weights));
  EXPECT_THAT([&] { read_model(path); }, refuses("not its graph's inputs"));
}

}  // namespace
}  // namespace convoy::test
