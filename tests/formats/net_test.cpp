#include "formats/caffe_files.h"
#include "graph/ops/activation.h"
#include "graph/ops/batch_norm.h"
#include "graph/ops/distance.h"
#include "graph/rewrite.h"
#include "graph/serialize.h"

namespace convoy::caffe {
namespace {

using test::refuses;
using test::variable_names;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

class CaffeNet : public test::CaffeFiles {
 protected:
  /// A layer "it" from "x" to "y", on line 2.
  Graph one_layer(const std::string& dims, const std::string& fields) {
    return graph(fmt::format("input: 'x' input_shape {{ dim: [{}] }}\nlayer {{ name: 'it' bottom: 'x' top: 'y' {} }}",
                             dims, fields));
  }
  Shape top_shape(const std::string& dims, const std::string& fields) {
    const Graph made = one_layer(dims, fields);
    return made.shape(made.find("y"));
  }
};

std::vector<std::pair<std::string, float>> outputs_of(const Graph& graph) {
  std::vector<std::pair<std::string, float>> outputs;
  for (const Output& output : graph.outputs()) outputs.emplace_back(output.name, output.loss_weight);
  return outputs;
}

TEST_F(CaffeNet, TheOldFormGivesTheSameGraph) {
  const std::string old = serialize(graph(R"(input: "x" input_dim: [2, 3, 1, 1] input: "l" input_dim: [2, 1, 1, 1]
      layers { name: "a" type: INNER_PRODUCT bottom: "x" top: "a" blobs_lr: [1, 2] weight_decay: [3, 0] param: "w"
               inner_product_param { num_output: 3 } }
      layers { name: "b" type: INNER_PRODUCT bottom: "a" top: "b" param: "w" inner_product_param { num_output: 3 } }
      layers { name: "r" type: RELU bottom: "b" top: "b" include { phase: TEST } }
      layers { name: "s" type: SOFTMAX_LOSS bottom: "b" bottom: "l" top: "s" loss_weight: 2 })"));
  EXPECT_EQ(
      old,
      serialize(graph(
          R"(layer { type: "Input" top: "x" top: "l" input_param { shape { dim: [2, 3, 1, 1] } shape { dim: [2, 1, 1, 1] } } }
      layer { name: "a" type: "InnerProduct" bottom: "x" top: "a" inner_product_param { num_output: 3 }
              param { name: "w" decay_mult: 3 } param { lr_mult: 2 decay_mult: 0 } }
      layer { name: "b" type: "InnerProduct" bottom: "a" top: "b" param { name: "w" } inner_product_param { num_output: 3 } }
      layer { name: "r" type: "ReLU" bottom: "b" top: "b" include { phase: TEST } }
      layer { name: "s" type: "SoftmaxWithLoss" bottom: "b" bottom: "l" top: "s" loss_weight: 2 })")));
}

TEST_F(CaffeNet, RulesChooseLayersByPhaseLevelAndStage) {
  const auto present = [&](const NetState& state) {
    const Graph made = graph(R"(input: "x" input_shape { dim: 1 } state { stage: "own" }
        layer { type: "TanH" bottom: "x" top: "a" include { phase: TRAIN } include { stage: "s" } }
        layer { type: "TanH" bottom: "x" top: "b" exclude { phase: TRAIN } }
        layer { type: "TanH" bottom: "x" top: "c" include { min_level: 1 max_level: 2 } }
        layer { type: "TanH" bottom: "x" top: "d" include { stage: "s" stage: "own" not_stage: "t" } })",
                             state);
    std::string names;
    for (const Output& output : made.outputs()) names += output.name;
    return names;
  };
  EXPECT_EQ(present({Phase::train}), "a");
  EXPECT_EQ(present({Phase::test}), "b");
  EXPECT_EQ(present({Phase::train, 2}), "ac");
  EXPECT_EQ(present({Phase::train, 3}), "a");
  EXPECT_EQ(present({Phase::test, 0, {"s"}}), "abd");
  EXPECT_EQ(present({Phase::test, 0, {"s", "t"}}), "ab");
}

TEST_F(CaffeNet, DataLayersBecomeFeeds) {
  scratch_.write("db/data.mdb", "");
  const Net read = net(R"(
      layer { name: "a" type: "Data" top: "x" top: "l" transform_param { mean_value: [1, 2, 3] }
              data_param { source: "db" batch_size: 8 backend: LMDB scale: 0.5 crop_size: 7 mirror: 1 } }
      layer { type: "Data" top: "y" data_param { source: "absent" batch_size: 8 shuffle: false } }
      layer { type: "HDF5Data" top: "h" top: "i" top: "j" hdf5_data_param { source: "list" batch_size: 8 } }
      layer { type: "MemoryData" top: "m" top: "n" memory_data_param { batch_size: 4 channels: 3 height: 2 width: 1 } }
      layer { type: "Input" top: "p" input_param { shape { dim: [5, 6] } } }
      layer { type: "DummyData" top: "q" dummy_data_param { num: 5 channels: 1 height: 2 width: 3
                                                            data_filler { type: "gaussian" } } })");
  ASSERT_EQ(read.feeds.size(), 5);
  const Feed& first = read.feeds[0];
  EXPECT_TRUE(std::filesystem::equivalent(first.source, scratch_.path() / "db"));
  EXPECT_EQ(first.batch, 8);
  EXPECT_TRUE(first.shuffle);
  EXPECT_EQ(first.transform, (Transform{.scale = 0.5F, .crop = 7, .mirror = true, .mean = Tensor{{3}, {1, 2, 3}}}));
  EXPECT_EQ(first.columns.at(1).input, "l");
  EXPECT_FALSE(first.columns[0].shape);
  EXPECT_EQ(read.feeds[1].source, "absent");
  EXPECT_FALSE(read.feeds[1].shuffle);
  EXPECT_TRUE(read.feeds[2].shuffle);
  EXPECT_EQ(read.feeds[2].columns.size(), 3);
  EXPECT_EQ(read.feeds[3].columns.at(0).shape, (Shape{3, 2, 1}));
  EXPECT_EQ(read.feeds[3].columns.at(1).shape, Shape{});
  EXPECT_EQ(read.feeds[4].batch, 5);
  EXPECT_EQ(read.feeds[4].columns.at(0).shape, Shape{6});
  EXPECT_EQ(read.feeds[4].columns.at(1).shape, (Shape{1, 2, 3}));
}

TEST_F(CaffeNet, OutputsAreLossesAndWhatNothingReads) {
  const std::string text = R"(input: "x" input: "unread" input_shape { dim: [2, 1] }
      layer { type: "TanH" bottom: "x" top: "a" loss_weight: 0.5 }
      layer { type: "Split" bottom: "a" top: "b" top: "c" top: "d" }
      layer { type: "Silence" bottom: "c" }
      layer { type: "Dropout" bottom: "d" top: "d" }
      layer { name: "nameless" type: "L1Loss" bottom: "b" bottom: "x" }
      layer { type: "SoftmaxWithLoss" bottom: "b" bottom: "x" top: "loss" top: "prob" })";
  for (const Phase phase : {Phase::train, Phase::test}) {
    EXPECT_THAT(outputs_of(graph(text, {phase})),
                ElementsAre(Pair("a", 0.5F), Pair("d", 0), Pair("nameless", 1), Pair("loss", 1), Pair("prob", 0)));
  }
  EXPECT_EQ(graph(text, {Phase::train}).nodes().size(), graph(text, {Phase::test}).nodes().size() + 1);
}

TEST_F(CaffeNet, TestingUsesTheVariablesOfTraining) {
  const std::string text = R"(input: "x" input_shape { dim: [2, 3] }
      layer { name: "a" type: "Scale" bottom: "x" top: "a" param { name: "w" } include { phase: TRAIN } }
      layer { name: "b" type: "Scale" bottom: "x" top: "b" param { name: "w" lr_mult: 3 } scale_param { bias_term: 1 } }
      layer { name: "c" type: "Scale" bottom: "x" top: "c" param { name: "w" } include { phase: TEST } }
      layer { name: "n" type: "BatchNorm" bottom: "b" top: "b" })";
  const Graph train = graph(text, {Phase::train});
  const Graph test = graph(text, {Phase::test});
  EXPECT_THAT(variable_names(train),
              ElementsAre("a.weight", "b.bias", "n.running_mean", "n.running_var", "n.running_count"));
  EXPECT_EQ(variable_names(test), variable_names(train));
  EXPECT_EQ(train.variables()[0].rate_multiplier, 3);
  EXPECT_EQ(train.variables()[0].filler.value, 1);
  EXPECT_EQ(train.variables()[2].role, Variable::Role::statistic);
  EXPECT_TRUE(train.nodes().back().op.as<BatchNorm>()->training);
  EXPECT_FALSE(test.nodes().back().op.as<BatchNorm>()->training);
}

TEST_F(CaffeNet, LayersWithOneNameDoNotShare) {
  EXPECT_THAT(variable_names(graph(R"(input: "x" input_shape { dim: [2, 3] }
      layer { name: "a" type: "ReLU" bottom: "x" top: "x" }
      layer { name: "a" type: "Bias" bottom: "x" top: "x" }
      layer { name: "a" type: "Bias" bottom: "x" top: "x" })")),
              ElementsAre("a.bias", "a#2.bias"));
  EXPECT_THAT(notices_, ElementsAre(R"(net.prototxt:4: layer "a": the name is taken, so this one is a#2)"));
}

TEST_F(CaffeNet, FillersKeepAllTheirFields) {
  const auto filler = [&](const std::string& fields) {
    return one_layer("1, 1, 4, 4",
                     "type: 'Convolution' convolution_param { num_output: 1 kernel_size: 4 " + fields + "}")
        .variables()[0]
        .filler;
  };
  using enum Filler::Kind;
  using testing::FieldsAre;
  EXPECT_THAT(filler(""), FieldsAre(constant, 0, 0, 1, 0, 1, -1, Filler::Fan::in));
  EXPECT_THAT(filler("weight_filler { type: 'gaussian' value: 1 min: 2 max: 3 mean: 4 std: 5 sparse: 6 }"),
              FieldsAre(gaussian, 1, 2, 3, 4, 5, 6, Filler::Fan::in));
  EXPECT_EQ(filler("weight_filler { type: 'xavier' variance_norm: AVERAGE }").fan, Filler::Fan::average);
  EXPECT_EQ(filler("weight_filler { type: 'msra' variance_norm: FAN_OUT }").fan, Filler::Fan::out);
  EXPECT_EQ(filler("weight_filler { type: 'positive_unitball' }").kind, positive_unitball);
  EXPECT_EQ(filler("weight_filler { type: 'bilinear' }").kind, bilinear);
}

// Caffe 1.0 has none of these, so the recorded results do not cover them.
TEST_F(CaffeNet, ForksAndLaterLayersAreRead) {
  const std::string pool = "type: 'Pooling' pooling_param { stride: 2 ";
  EXPECT_EQ(top_shape("1, 2, 6, 6", pool + "kernel_size: 3 }"), (Shape{1, 2, 3, 3}));
  EXPECT_EQ(top_shape("1, 2, 6, 6", pool + "kernel_size: 3 ceil_mode: false }"), (Shape{1, 2, 2, 2}));
  EXPECT_EQ(top_shape("1, 2, 6, 6", pool + "kernel_size: 3 round_mode: FLOOR }"), (Shape{1, 2, 2, 2}));
  EXPECT_EQ(top_shape("1, 2, 7, 6, 8", pool + "kernel_size: [1, 3, 2] }"), (Shape{1, 2, 4, 3, 4}));

  const Graph depthwise =
      one_layer("1, 4, 5, 5", "type: 'ConvolutionDepthwise' convolution_param { num_output: 4 kernel_size: 3 }");
  EXPECT_EQ(depthwise.variables()[0].shape, (Shape{4, 1, 3, 3}));
  EXPECT_THAT(*one_layer("2", "type: 'Clip' clip_param { min: -1 max: 6 }").nodes()[0].op.as<Activation>(),
              testing::FieldsAre(Activation::Kind::clip, 0, -1, 6));
  EXPECT_THAT(*one_layer("2, 3", "type: 'L1Loss' bottom: 'x'").nodes()[0].op.as<DistanceLoss>(),
              testing::FieldsAre(DistanceLoss::Distance::absolute, 1, false));
}

TEST_F(CaffeNet, TheGraphServesAnotherBatch) {
  for (const char* fields :
       {"type: 'Flatten'", "type: 'Split'", "type: 'PReLU'", "type: 'ArgMax'", "type: 'MVN'",
        "type: 'Power' power_param { shift: 1 }", "type: 'Reshape' reshape_param { axis: 1 shape { dim: [4, 3] } }"}) {
    const Graph other = with_input_shapes(one_layer("2, 3, 4", fields), {{"x", {5, 3, 4}}});
    EXPECT_EQ(other.shape(other.find("y"))[0], 5) << fields;
  }
}

TEST_F(CaffeNet, ABadLayerIsNamedOnceWithItsLineAndCause) {
  const std::string convolution = "type: 'Convolution' convolution_param { num_output: 6 ";
  const std::vector<std::pair<std::string, std::string>> cases{
      {convolution + "kernel_size: 3 group: 3 }", "group 3 does not divide its 4 input channels"},
      {convolution + "kernel_size: 3 group: 0 }", "group 0 does not divide"},
      {convolution + "kernel_size: 9 }", "a kernel that spans 9 does not fit"},
      {convolution + "kernel_size: 3 stride: 0 }", "must be positive"},
      {convolution + "kernel_size: [3, 3, 3] }", "its kernel has 3 values, but its input has 2 spatial axes"},
      {convolution + "kernel_size: 3 kernel_h: 3 }", "not both"},
      {convolution + "}", "it needs a kernel_size"},
      {convolution + "kernel_size: 1 weight_filler { type: 'glorot' } }", "the filler \"glorot\" is none of"},
      {"type: 'Pooling' pooling_param { kernel_size: 1 stride: 2 }", "lies wholly outside the input"},
      {"type: 'Pooling' pooling_param { kernel_size: 2 pad: 2 }", "must be smaller than the kernel"},
      {"type: 'Pooling' pooling_param { global_pooling: true stride: 2 }", "global pooling takes no"},
      {"type: 'InnerProduct'", "it needs a num_output"},
      {"type: 'InnerProduct' inner_product_param { num_output: 1 axis: 4 }", "has no axis 4"},
      {"type: 'Scale' scale_param { num_axes: 4 }", "does not have 4 axes"},
      {"type: 'Slice' top: 'z' top: 'w'", "its 3 tops do not divide axis 1"},
      {"type: 'Slice' top: 'z' slice_param { slice_point: 9 }", "an empty part"},
      {"type: 'Reshape' reshape_param { axis: -9 }", "do not fit its input"},
      {"type: 'Reshape' reshape_param { shape { dim: [7, -1] } }", "cannot take shape"},
      {"type: 'Log' log_param { base: 1 }", "should be positive and not 1"},
      {"type: 'Crop' bottom: 'x' crop_param { offset: 1 }", "do not fit axis 2"},
      {"type: 'SPP' spp_param { pyramid_height: 5 }", "too small for 8 bins a side"},
      {"type: 'Embed' embed_param { num_output: 2 }", "an input_dim"},
      {"type: 'LSTM' bottom: 'x' recurrent_param { num_output: 2 }", "should have shape [2, 4], not"},
      {"type: 'RNN' bottom: 'x' recurrent_param { num_output: 2 expose_hidden: 1 }", "3 or 4 bottoms and 2 top(s)"},
      {"type: 'Filter' bottom: 'x'", "the shapes of its tops depend on the data"},
      {"type: 'Dropout' dropout_param { dropout_ratio: 1 }", "below 1"},
      {"type: 'Eltwise'", "it needs at least 2 bottom(s), but has 1"},
      {"type: 'ReLU' top: 'z'", "it can have at most 1 top(s), but has 2"},
      {"type: 'ReLU' loss_weight: [1, 1]", "it has 2 loss_weight for 1 top(s)"},
      {"type: 'ReLU' propagate_down: [1, 1]", "it has 2 propagate_down for 1 bottom(s)"},
      {"type: 'ReLU' include { phase: TRAIN } exclude { phase: TEST }", "not both"},
      {"type: 'Split' top: 'y'", "its top \"y\" is made at net.prototxt:2 too"},
      {"", "it has no type"},
  };
  for (const auto& [fields, cause] : cases) {
    EXPECT_THAT(problems([&] { one_layer("2, 4, 6, 6", fields); }),
                ElementsAre(testing::AllOf(testing::StartsWith("net.prototxt:2: layer \"it\": "), HasSubstr(cause),
                                           testing::Not(HasSubstr("\"it\": net.prototxt")))));
  }
}

TEST_F(CaffeNet, BadInputsAndSharingAreRefused) {
  const std::string input = "input: 'x' input_shape { dim: [2, 3] } ";
  const std::vector<std::pair<std::string, std::string>> cases{
      {input +
           "layer { type: 'TanH' bottom: 'x' top: 'a' include { stage: 's' } } layer { type: 'Silence' bottom: 'a' }",
       "makes its bottom \"a\" without a stage such as \"s\""},
      {"input: 'x' input_dim: [1, 2, 3]", "each input needs four input_dim"},
      {"input: 'x' input_shape { dim: [1, -2] }", "negative extent"},
      {"input: 'x' input_shape { dim: [0, 2] }", "is empty"},
      {"layer { type: 'Data' top: 'x' }", "it needs a batch_size"},
      {"layer { type: 'Data' top: 'x' data_param { batch_size: 1 mean_file: 'no' } }", "its mean_file \"no\" is not"},
      {input + "layer { type: 'ReLU' } layers { type: RELU }", "mixes `layer` with the older `layers`"},
      {input + "layers { type: WINDOW_DATA top: 'w' } layers { type: RELU }", "\"WindowData\" is not supported"},
      {input + R"(layer { type: 'Bias' bottom: 'x' top: 'a' param { name: 'w' lr_mult: 1 } }
                  layer { type: 'Bias' bottom: 'x' top: 'b' param { name: 'w' lr_mult: 2 } })",
       "\"w\" has another lr_mult"},
      {input + R"(layer { type: 'Bias' bottom: 'x' top: 'a' param { name: 'w' } }
                  layer { type: 'Bias' bottom: 'x' top: 'b' param { name: 'w' } bias_param { axis: 0 } })",
       ":2: layer \"b\": \"a.bias\" has shape [2] here, but [3]"},
  };
  for (const auto& [text, cause] : cases) EXPECT_THAT([&] { graph(text); }, refuses(cause));
}

}  // namespace
}  // namespace convoy::caffe
