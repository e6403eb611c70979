// Caffe's first form, the forks' data layers, and the rarer sources.

#include "formats/caffe_files.h"
#include "graph/ops/constant.h"
#include "graph/ops/elementwise.h"
#include "graph/serialize.h"

namespace convoy::caffe {
namespace {

using test::refuses;
using testing::ElementsAre;
using testing::HasSubstr;

class CaffeSources : public test::CaffeFiles {};

TEST_F(CaffeSources, TheFirstFormGivesTheSameGraph) {
  const std::string input = R"(input: "x" input_dim: [2, 4, 6, 6] input: "l" input_dim: [2, 1, 1, 1] )";
  const std::string first = serialize(graph(input + R"(
      layers { layer { name: "pad" type: "padding" pad: 2 } bottom: "x" top: "padded" }
      layers { layer { name: "c" type: "conv" num_output: 2 kernelsize: 3 group: 2 stride: 2 biasterm: false
                       weight_filler { type: "gaussian" std: 0.1 } blobs_lr: 3 weight_decay: 0 } bottom: "padded" top: "c" }
      layers { layer { name: "p" type: "pool" pool: AVE kernelsize: 2 } bottom: "c" top: "p" }
      layers { layer { name: "n" type: "lrn" local_size: 3 alpha: 0.5 } bottom: "p" top: "n" }
      layers { layer { name: "f" type: "innerproduct" num_output: 3 } bottom: "n" top: "f" }
      layers { layer { name: "d" type: "dropout" dropout_ratio: 0.25 cropsize: 1 } bottom: "f" top: "f" }
      layers { layer { name: "s" type: "softmax_loss" } bottom: "f" bottom: "l" })"));
  EXPECT_THAT(notices_, ElementsAre("net.prototxt:8: cropsize has no effect on a dropout layer"));
  EXPECT_EQ(first, serialize(graph(input + R"(
      layer { name: "c" type: "Convolution" bottom: "x" top: "c" param { lr_mult: 3 decay_mult: 0 }
              convolution_param { num_output: 2 kernel_size: 3 group: 2 stride: 2 pad: 2 bias_term: false
                                  weight_filler { type: "gaussian" std: 0.1 } } }
      layer { name: "p" type: "Pooling" bottom: "c" top: "p" pooling_param { pool: AVE kernel_size: 2 } }
      layer { name: "n" type: "LRN" bottom: "p" top: "n" lrn_param { local_size: 3 alpha: 0.5 } }
      layer { name: "f" type: "InnerProduct" bottom: "n" top: "f" inner_product_param { num_output: 3 } }
      layer { name: "d" type: "Dropout" bottom: "f" top: "f" dropout_param { dropout_ratio: 0.25 } }
      layer { name: "s" type: "SoftmaxWithLoss" bottom: "f" bottom: "l" })")));
}

TEST_F(CaffeSources, ImageDataIsTheSameFeedInEveryForm) {
  for (const char* text : {
           R"(layer { type: "ImageData" top: "x" top: "l" transform_param { crop_size: 4 scale: 0.5 }
                      image_data_param { source: "list" batch_size: 3 new_height: 5 new_width: 6 shuffle: false } })",
           R"(layers { type: IMAGE_DATA top: "x" top: "l" image_data_param { source: "list" batch_size: 3 crop_size: 4
                       scale: 0.5 new_height: 5 new_width: 6 shuffle: false } })",
           R"(layers { top: "x" top: "l" layer { type: "images" source: "list" batchsize: 3 cropsize: 4 scale: 0.5
                       new_height: 5 new_width: 6 shuffle_images: false } })"}) {
    const Feed feed = net(text).feeds.at(0);
    EXPECT_EQ(feed.source, "list");
    EXPECT_EQ(feed.batch, 3);
    EXPECT_FALSE(feed.shuffle);
    const Resize resize{.kind = Resize::Kind::stretch, .height = 5, .width = 6, .antialias = false};
    EXPECT_EQ(feed.transform, (Transform{.scale = 0.5F, .crop = 4, .color = Color::bgr, .resize = resize}));
  }
  const Feed grey =
      net("layer { type: 'ImageData' top: 'x' image_data_param { is_color: 0 root_folder: 'r/' } }").feeds.at(0);
  EXPECT_EQ(grey.transform, Transform{.color = Color::grey});
  EXPECT_EQ(grey.root, "r/");
  EXPECT_TRUE(grey.shuffle);
  EXPECT_THAT([&] { net("layer { type: 'ImageData' top: 'x' image_data_param { new_width: 2 } }"); },
              refuses("or neither"));
}

TEST_F(CaffeSources, ADataLayerThatIsNotSupportedWaitsForOtherData) {
  const std::string data =
      R"(layer { name: "in" type: "AnnotatedData" top: "x" top: "l" data_param { source: "db" batch_size: 4 }
      transform_param { mirror: true distort_param { hue_prob: 0.5 } } })";
  const Feed feed = net(data).feeds.at(0);
  EXPECT_EQ(feed.source, "");
  EXPECT_EQ(feed.batch, 4);
  EXPECT_TRUE(feed.transform.mirror);
  EXPECT_THAT(feed.refusal, HasSubstr("\"AnnotatedData\" is not supported"));
  EXPECT_THAT(notices_, testing::Contains("net.prototxt:2: transform_param.distort_param has no effect"));

  EXPECT_THAT(
      problems([&] {
        net(data + "\nlayer { name: 'p' type: 'Python' bottom: 'x' python_param { module: 'm' layer: 'L' } }");
      }),
      ElementsAre(HasSubstr(":1: layer \"in\": the layer type \"AnnotatedData\" is not supported, but --data"),
                  HasSubstr(":3: layer \"p\": the layer type \"Python\" is not supported: Convoy cannot run m.L")));
  EXPECT_THAT([&] { net("layer { type: 'data' top: 'x' }"); }, refuses("write \"Data\""));
}

TEST_F(CaffeSources, ConstantDummyDataBesideRealDataFollowsTheBatch) {
  const Net read = net(R"(layer { type: "HDF5Data" top: "x" hdf5_data_param { batch_size: 4 } }
      layer { type: "DummyData" top: "each" top: "all"
              dummy_data_param { shape { dim: [4, 2] } shape { dim: [3] } data_filler { value: 7 } } })");
  ASSERT_EQ(read.feeds.size(), 1);
  const Graph made = read.build({{"x", {5, 6, 6}}});
  EXPECT_EQ(made.shape(made.find("each")), (Shape{5, 2}));
  EXPECT_EQ(made.shape(made.find("all")), Shape{3});
  EXPECT_EQ(made.producer(made.producer(made.find("all"))->inputs[0])->op.as<Fill>()->value, 7);
}

TEST_F(CaffeSources, AnInfogainMatrixComesFromItsFile) {
  // A BlobProto of the old shape [1, 1, 1, 1], which holds 2.0.
  scratch_.write("h.binaryproto", std::string("\x08\x01\x10\x01\x18\x01\x20\x01\x2A\x04\0\0\0\x40", 14));
  const auto with_classes = [&](int classes) {
    return graph(fmt::format(R"(input: "x" input_shape {{ dim: [2, {}] }} input: "l" input_shape {{ dim: 2 }}
        layer {{ type: "InfogainLoss" bottom: "x" bottom: "l" infogain_loss_param {{ source: "h.binaryproto" }} }})",
                             classes));
  };
  const Graph made = with_classes(1);
  const auto matrix =
      std::ranges::find_if(made.nodes(), [](const Node& node) { return node.op.as<Constant>() != nullptr; });
  ASSERT_NE(matrix, made.nodes().end());
  EXPECT_THAT(matrix->op.as<Constant>()->values, ElementsAre(2));
  EXPECT_THAT([&] { with_classes(2); }, refuses("does not fit 2 classes"));
}

}  // namespace
}  // namespace convoy::caffe
