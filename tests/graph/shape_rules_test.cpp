#include "graph/graph.h"
#include "graph/ops/activation.h"
#include "graph/ops/batch_norm.h"
#include "graph/ops/binary.h"
#include "graph/ops/classification.h"
#include "graph/ops/concat.h"
#include "graph/ops/constant.h"
#include "graph/ops/convolution.h"
#include "graph/ops/deconvolution.h"
#include "graph/ops/distance.h"
#include "graph/ops/dropout.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/gather.h"
#include "graph/ops/inner_product.h"
#include "graph/ops/interpolate.h"
#include "graph/ops/lrn.h"
#include "graph/ops/matmul.h"
#include "graph/ops/normalization.h"
#include "graph/ops/pooling.h"
#include "graph/ops/rearrange.h"
#include "graph/ops/reduce.h"
#include "graph/ops/reshape.h"
#include "graph/ops/scale.h"
#include "graph/ops/sigmoid_loss.h"
#include "graph/ops/softmax.h"
#include "support/expect.h"

namespace convoy::test {
namespace {

Shape result_of(const Op& op, const Shapes& shapes) {
  Graph graph;
  ValueIds inputs;
  for (const Shape& shape : shapes) inputs.push_back(graph.add_input("x", shape));
  return graph.shape(graph.add(op, inputs, {"it", "net.prototxt:41"}));
}

void expect_refusal(const Op& op, const Shapes& shapes, const std::string& cause) {
  EXPECT_THAT([&] { result_of(op, shapes); }, refuses("net.prototxt:41: layer \"it\": " + cause));
}

TEST(ShapeRules, Convolution) {
  const Convolution strided{cubic_window(2, 7, 2, 3)};
  EXPECT_EQ(result_of(strided, {{8, 3, 224, 225}, {64, 3, 7, 7}}), (Shape{8, 64, 112, 113}));
  const Convolution dilated{Window(3, {.size = 3, .dilation = 2}), 2};
  EXPECT_EQ(result_of(dilated, {{1, 4, 5, 6, 7}, {6, 2, 3, 3, 3}, {6}}), (Shape{1, 6, 1, 2, 3}));

  const Shape x{1, 4, 6, 6};
  const Shape w{6, 4, 3, 3};
  const Window window = cubic_window(2, 3);
  expect_refusal(Convolution{window, 3}, {x, w}, "group 3 does not divide its 4 input channels");
  expect_refusal(Convolution{window, 4}, {x, w}, "group 4 does not divide its 6 output channels");
  expect_refusal(Convolution{window, 0}, {x, w}, "group 0 does not divide");
  expect_refusal(Convolution{window, 2}, {x, w}, "its weights should have shape [6, 2, 3, 3], not [6, 4, 3, 3]");
  expect_refusal(Convolution{window}, {x, w, {4}}, "its bias should have shape [6], not [4]");
  expect_refusal(Convolution{window}, {x}, "it needs at least 2 inputs, but has 1");
  expect_refusal(Convolution{window}, {{1, 4}, w}, "its input [1, 4] should be a batch, channels and one to three");
  expect_refusal(Convolution{cubic_window(3, 3)}, {x, w},
                 "its kernel has 3 spatial axes, but its input [1, 4, 6, 6] has 2");
  expect_refusal(Convolution{cubic_window(2, 7)}, {x, w}, "a kernel that spans 7 does not fit axis 2");
  expect_refusal(Convolution{cubic_window(2, 3, 0)}, {x, w}, "kernel 3, stride 0 and dilation 1 must be positive");
  expect_refusal(Convolution{cubic_window(2, 3, 1, int64_t{1} << 62)}, {x, w},
                 "kernel, stride, dilation and padding are limited");
}

TEST(ShapeRules, Pooling) {
  EXPECT_EQ(result_of(Pooling{.window = cubic_window(2, 3, 2)}, {{1, 2, 112, 13}}), (Shape{1, 2, 55, 6}));
  EXPECT_EQ(result_of(Pooling{.window = cubic_window(2, 3, 2), .round_up = true}, {{1, 2, 112, 13}}),
            (Shape{1, 2, 56, 6}));
  // A window that would begin in the padding at the end is left out.
  EXPECT_EQ(result_of(Pooling{.window = cubic_window(1, 2, 2, 1), .round_up = true}, {{1, 2, 3}}), (Shape{1, 2, 2}));
  EXPECT_EQ(result_of(Pooling{}, {{1, 2, 3, 4, 5}}), (Shape{1, 2, 1, 1, 1}));

  expect_refusal(Pooling{.window = cubic_window(1, 2, 1, 2)}, {{1, 2, 9}},
                 "padding 2 must be smaller than the kernel, 2");
  expect_refusal(Pooling{.window = {{.size = 2, .dilation = 2}}}, {{1, 2, 9}}, "pooling cannot be dilated");
  expect_refusal(Pooling{}, {{1, 2}}, "its input [1, 2] should be a batch, channels");
}

TEST(ShapeRules, InnerProduct) {
  EXPECT_EQ(result_of(InnerProduct{}, {{2, 3, 4}, {5, 12}}), (Shape{2, 5}));
  EXPECT_EQ(result_of(InnerProduct{.axis = -1, .transposed = true}, {{2, 3, 4}, {4, 5}}), (Shape{2, 3, 5}));
  expect_refusal(InnerProduct{}, {{2, 3, 4}, {5, 11}}, "for input [2, 3, 4], its weights should have shape [5, 12]");
  expect_refusal(InnerProduct{.axis = 3}, {{2, 3, 4}, {5, 12}}, "shape [2, 3, 4] has no axis 3");
}

TEST(ShapeRules, ConcatSplitAndReshape) {
  EXPECT_EQ(result_of(Concat{-1}, {{2, 3}, {2, 4}}), (Shape{2, 7}));
  expect_refusal(Concat{0}, {{2, 3}, {2, 4}}, "its inputs [2, 3] and [2, 4] may differ only along axis 0");
  expect_refusal(Concat{}, {{2, 3}, {2}}, "its inputs [2, 3] and [2] may differ only");
  expect_refusal(Concat{}, {}, "input 1 is missing");
  expect_refusal(Split{1, {1, 1}}, {{2, 3}}, "parts of 1, 1 do not add up to axis 1 of its input [2, 3]");
  expect_refusal(Split{1, {3, 0}}, {{2, 3}}, "it would have an empty part");

  EXPECT_EQ(result_of(Reshape{{0, -1, 2}}, {{2, 3, 4}}), (Shape{2, 6, 2}));
  expect_refusal(Reshape{{5, -1}}, {{2, 3}}, "its input [2, 3] cannot take shape [5, -1]");
  expect_refusal(Reshape{{-1, -1}}, {{2, 3}}, "only one extent of [-1, -1] may be -1");
}

TEST(ShapeRules, OpsThatKeepTheShape) {
  const Shape x{2, 3, 4, 4};
  expect_refusal(Activation{.kind = Activation::Kind::clip, .low = 1}, {x}, "its minimum 1 is above its maximum 0");
  expect_refusal(Activation{}, {x, x}, "it takes at most 1 inputs, but has 2");
  expect_refusal(BatchNorm{}, {x, {4}, {4}}, "for input [2, 3, 4, 4], its statistics should have shape [3]");
  expect_refusal(Scale{}, {x, {3, 5}}, "shape [3, 5] does not match its input [2, 3, 4, 4] from axis 1 on");
  expect_refusal(Dropout{1}, {x}, "its dropout ratio 1 must be at least 0 and below 1");
  expect_refusal(Lrn{4}, {x}, "its local size 4 must be an odd number");
  expect_refusal(Softmax{4}, {x}, "shape [2, 3, 4, 4] has no axis 4");
  expect_refusal(Product{}, {x, {2, 3}}, "its inputs must have one shape, but have [2, 3, 4, 4] and [2, 3]");
  expect_refusal(Sum{{1, 2, 3}}, {x, x}, "it has 3 coefficients for 2 inputs");
}

TEST(ShapeRules, Scores) {
  EXPECT_EQ(result_of(SoftmaxLoss{}, {{2, 5, 3}, {2, 1, 3}}), Shape());
  expect_refusal(SoftmaxLoss{}, {{2, 5}, {2, 5}}, "scores [2, 5] need 2 labels, each the index of a class");
  expect_refusal(Accuracy{.top_k = 6}, {{2, 5}, {2}}, "top_k 6 must be from 1 to its 5 classes");
  expect_refusal(DistanceLoss{}, {{2, 3}, {3, 2}}, "its inputs [2, 3] and [3, 2] must have the same batch");
}

TEST(ShapeRules, Deconvolution) {
  const Shape x{1, 4, 5, 6};
  EXPECT_EQ(result_of(Deconvolution{cubic_window(2, 3, 2, 1), 2, {1, 0}}, {x, {4, 3, 3, 3}, {6}}),
            (Shape{1, 6, 10, 11}));
  expect_refusal(Deconvolution{cubic_window(2, 3)}, {x, {3, 4, 3, 3}}, "its weights should have shape [4, 4, 3, 3]");
  expect_refusal(Deconvolution{cubic_window(2, 3), 3}, {x, {4, 1, 3, 3}}, "group 3 must divide its 4 input");
  expect_refusal(Deconvolution{cubic_window(2, 3, 2), 1, {2, 0}}, {x, {4, 1, 3, 3}}, "output padding 2 must be from 0");
  expect_refusal(Deconvolution{cubic_window(2, 1, 1, 3)}, {x, {4, 1, 1, 1}}, "its padding leaves nothing of axis 2");
}

TEST(ShapeRules, Arithmetic) {
  EXPECT_EQ(result_of(Binary{}, {{2, 1, 4}, {3, 1}}), (Shape{2, 3, 4}));
  expect_refusal(Binary{}, {{2, 3, 4}, {3}}, "shapes [2, 3, 4] and [3] do not broadcast");
  EXPECT_EQ(result_of(Reduce{.axes = {-1, 1}}, {{2, 3, 4, 5}}), (Shape{2, 4}));
  EXPECT_EQ(result_of(Reduce{.keep_axes = true}, {{2, 3}}), (Shape{1, 1}));
  EXPECT_EQ(result_of(MatMul{.transpose_b = true}, {{7, 1, 2, 3}, {5, 4, 3}}), (Shape{7, 5, 2, 4}));
  expect_refusal(MatMul{}, {{2, 3}, {2, 3}}, "the matrices of its inputs [2, 3] and [2, 3] cannot be multiplied");
  expect_refusal(GroupNorm{4}, {{2, 6, 3}}, "4 groups do not divide its 6 channels");
  expect_refusal(LayerNorm{1}, {{2, 6, 3}, {3}}, "its scale should have shape [6, 3], not [3]");
  expect_refusal(Constant{{2, 2}, {1, 2, 3}}, {}, "a constant of shape [2, 2] has 3 values");
  expect_refusal(SoftmaxLoss{}, {{2, 6}, {2}, {5}}, "its class weights should have shape [6], not [5]");
  expect_refusal(SigmoidLoss{}, {{2, 6}, {2}}, "scores [2, 6] need a target each");
}

TEST(ShapeRules, Rearrangements) {
  constexpr int64_t kFar = std::numeric_limits<int64_t>::max();
  const Shape x{2, 3, 10};
  EXPECT_EQ(result_of(Slice{{{2, 1, kFar, 3}, {1, -1, -kFar - 1, -2}, {0, 0, 2, kFar}}}, {x}), (Shape{1, 2, 3}));
  expect_refusal(Slice{{{2, 4, 4}}}, {x}, "the slice 4:4:1 of axis 2 of its input [2, 3, 10] is empty");
  expect_refusal(Slice{{{2}, {-1}}}, {x}, "it slices axis 2 twice");
  expect_refusal(Transpose{{0, 1, 1}}, {x}, "[0, 1, 1] is not an order of the axes");
  expect_refusal(Crop{2, {4}}, {x, {1, 1, 7}}, "7 elements from offset 4 do not fit axis 2");
  expect_refusal(Pad{.before = {0, 0, -10}, .after = {0, 0, 0}}, {x}, "its padding leaves nothing of axis 2");
  expect_refusal(Pad{.before = {0, 0, kFar}, .after = {0, 0, 0}}, {x}, "9223372036854775807 in its padding is beyond");
  expect_refusal(Tile{{1, 2}}, {x}, "its repeats [1, 2] should have one number for each axis");
  expect_refusal(Tile{{1, 1, 1 << 30}}, {x}, "its result [2, 3, 10737418240] is beyond the limit of 2^24");
  EXPECT_EQ(result_of(Gather{1}, {x, {4, 5}}), (Shape{2, 4, 5, 10}));
  EXPECT_EQ(result_of(Interpolate{.scales = {1.55F}}, {x}), (Shape{2, 3, 15}));
  expect_refusal(Interpolate{.scales = {NAN}}, {x}, "scale nan does not suit");
  expect_refusal(Interpolate{.sizes = {4, 4}}, {x}, "it resizes 2 spatial axes, but its input [2, 3, 10] has 1");
  expect_refusal(ArgMax{.top_k = 4}, {x}, "top_k 4 must be from 1 to 3");
}

}  // namespace
}  // namespace convoy::test
