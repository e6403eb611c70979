// What ONNX files become, and what is refused. tests/peers checks the numbers against PyTorch and ONNX Runtime.

#include <numbers>

#include "formats/onnx/write.h"
#include "formats/onnx_files.h"
#include "graph/ops/classification.h"
#include "graph/ops/inner_product.h"
#include "graph/ops/reshape.h"
#include "graph/ops/unary.h"
#include "graph/rewrite.h"
#include "storage/input_file.h"

namespace convoy::onnx {
namespace {

namespace fs = std::filesystem;
using test::refuses;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

constexpr int64_t kBatch = Port::kBatch;

std::vector<std::string_view> ops_of(const Graph& graph) {
  std::vector<std::string_view> names(graph.nodes().size());
  std::ranges::transform(graph.nodes(), names.begin(), [](const Node& node) { return node.op.name(); });
  return names;
}

Names learning(const Graph& graph) {
  Names names;
  for (const Variable& variable : graph.variables()) {
    if (variable.learns()) names.push_back(variable.name);
  }
  return names;
}

Shape result_of(const Graph& graph) { return graph.shape(graph.outputs().at(0).value); }

using OnnxImport = test::OnnxFiles;

TEST_F(OnnxImport, ABatchOfOneInItsConstantsDoesNotBindTheGraph) {
  const std::string flat = node("Reshape", {"x", list({1, 12})});
  const std::string whole = node("Slice", {flat, list({0}), list({1}), list({0})});
  node("Squeeze", {node("Reshape", {node("Reshape", {whole, list({12})}), list({1, 4, 3, 1})})});
  const Graph graph = read({1, 3, 2, 2}).train.build({{"x", {5, 3, 2, 2}}});
  EXPECT_EQ(result_of(graph), (Shape{5, 4, 3}));
  EXPECT_EQ(result_of(with_input_shapes(graph, {{"x", {2, 3, 2, 2}}})), (Shape{2, 4, 3}));
}

TEST_F(OnnxImport, ArithmeticWithTheSizeOfTheBatchIsRefused) {
  const std::string batch = node("Gather", {node("Shape", {"x"}), list({0})});
  node("Div", {"x", node("Cast", {batch}, {{"to", kFloatType}})});
  EXPECT_THAT([&] { read({kBatch, 3}); }, refuses("computes with the size of its batch"));
}

TEST_F(OnnxImport, FreeSpatialAxesAreResizable) {
  node("Conv", {"x", initializer("conv.weight", {2, 3, 3, 3})});
  const Net net = read({kBatch, 3, Port::kFree, Port::kFree}).test;
  EXPECT_TRUE(net.feeds.at(0).columns.at(0).resizable);
  EXPECT_EQ(result_of(net.build({{"x", {4, 3, 10, 7}}})), (Shape{4, 2, 8, 5}));
  EXPECT_THAT([&] { net.build({{"x", {4, 1, 10, 7}}}); }, refuses("Conv node \"n0\""));
}

TEST_F(OnnxImport, DecomposedLayersBecomeOneOpEach) {
  const Attributes last = {{"axes", Integers{-1}}};
  const std::string centred = node("Sub", {"x", node("ReduceMean", {"x"}, last)});
  const std::string variance = node("ReduceMean", {node("Pow", {centred, number(2)})}, last);
  std::string y = node("Div", {centred, node("Sqrt", {node("Add", {variance, number(1e-6F)})})});
  y = node("Add", {node("Mul", {y, initializer("norm.weight", {6})}), initializer("norm.bias", {6})});
  y = node("MatMul", {y, node("Transpose", {initializer("fc.weight", {4, 6})})});
  y = node("Add", {initializer("fc.bias", {4}), y});
  const std::string erf = node("Erf", {node("Div", {y, number(std::numbers::sqrt2_v<float>)})});
  y = node("Mul", {node("Mul", {y, node("Add", {erf, number(1)})}), number(0.5F)});
  node("Mul", {y, node("Sigmoid", {y})});

  const Graph graph = read({kBatch, 5, 6}).train.build({{"x", {3, 5, 6}}});
  ASSERT_THAT(ops_of(graph), ElementsAre("LayerNorm", "InnerProduct", "Unary", "Unary"));
  EXPECT_EQ(graph.nodes()[1].origin.layer, "fc");
  EXPECT_EQ(graph.nodes()[2].op.as<Unary>()->kind, Unary::Kind::gelu);
  EXPECT_EQ(graph.nodes()[3].op.as<Unary>()->kind, Unary::Kind::silu);
  EXPECT_THAT(learning(graph), ElementsAre("norm.weight", "norm.bias", "fc.weight", "fc.bias"));
}

TEST_F(OnnxImport, ThePhaseDecidesOnDropoutAndStatistics) {
  const Names tensors = {initializer("w", {3}), initializer("b", {3}), initializer("m", {3}), initializer("v", {3})};
  node("Dropout", {node("BatchNormalization", {"x", "w", "b", "m", "v"}), number(0.25F)});
  const Model model = read({1, 3});
  const Graph train = model.train.build({{"x", {4, 3}}});
  EXPECT_THAT(ops_of(train), ElementsAre("BatchNorm", "Dropout"));
  EXPECT_GT(train.nodes()[0].outputs.size(), 1);
  EXPECT_THAT(learning(train), ElementsAre("w", "b"));
  EXPECT_THAT(ops_of(model.test.build({{"x", {4, 3}}})), ElementsAre("BatchNorm"));
  EXPECT_EQ(model.weights.size(), tensors.size());
}

TEST_F(OnnxImport, OnlyWeightsThatCannotBeEqualByChanceAreShared) {
  initializer("shared", {3, 3});
  initializer("zeros", {3}, 0);
  const std::string twice = node("Gemm", {node("Gemm", {"x", "shared", "zeros"}), "shared", "zeros"});
  node("Gemm", {twice, node("Identity", {"shared"})});
  EXPECT_THAT(learning(read({1, 3}).train.build({{"x", {2, 3}}})), ElementsAre("shared", "n0.bias", "n1.bias", "n2"));
  EXPECT_THAT(notices_, HasSubstr("its own copy"));
}

TEST_F(OnnxImport, TheNormalizationOfTheInputDoesNotLearn) {
  const std::string y = node("Gemm", {node("Sub", {"x", initializer("mean", {3})}), initializer("w", {3, 3})});
  node("Mul", {y, initializer("gamma", {3})});
  EXPECT_THAT(learning(read({1, 3}).train.build({{"x", {2, 3}}})), ElementsAre("w", "gamma"));
  EXPECT_THAT(notices_, HasSubstr("do not learn: mean"));
}

TEST_F(OnnxImport, AllUnsupportedOperatorsAreListedAtOnce) {
  node("Unneeded", {"x"});
  node("Floor", {node("GRU", {node("NonMaxSuppression", {node("GRU", {"x"})})})});
  const auto lists =
      AllOf(HasSubstr("\"GRU\" is not supported: node \"n1\" and 1 more"), HasSubstr("NonMaxSuppression"),
            HasSubstr("\"Floor\" is supported only on constants"), Not(HasSubstr("Unneeded")));
  EXPECT_THAT([&] { read({1, 3}); }, testing::ThrowsMessage<InputError>(lists));
}

TEST_F(OnnxImport, HugeConstantsAreRefusedBeforeTheyAreMade) {
  node("Add", {"x", node("ConstantOfShape", {list({1 << 20, 1 << 19})})});
  EXPECT_THAT([&] { read({1, 3}); }, refuses("constants that nodes compute have more than"));
}

TEST_F(OnnxImport, AnEmptyTensorCannotBeResized) {
  document_.body.initializers["empty"] = real_array({1, 1, 0, 2}, {});
  node("Add", {"x", node("Resize", {"empty", "", "", list({1, 1, 2, 2})})});
  EXPECT_THAT([&] { read({1, 1, 2, 2}); }, refuses("a constant must have 1 to"));
}

TEST_F(OnnxImport, OtherFilesAreToldApart) {
  scratch_.write(path(), "version https://git-lfs.github.com/spec/v1\n");
  EXPECT_THAT([&] { read(); }, refuses("Git LFS pointer"));
  scratch_.write(path(), "");
  EXPECT_THAT([&] { read(); }, refuses("not an ONNX file"));
  node("Relu", {"x"});
  fs::rename(save({1, 3}), scratch_.path() / "model.bin");
  EXPECT_TRUE(is_onnx(scratch_.path() / "model.bin"));
  EXPECT_FALSE(is_onnx(scratch_.write("net.prototxt", "name: 'net'")));
}

TEST_F(OnnxImport, ExternalDataMustBeWholeAndInTheFolder) {
  node("Gemm", {"x", initializer("w", {30, 30})});
  const std::string bytes = read_file(save({1, 30}, 0), 1 << 20);
  const fs::path data = path().string() + ".data";
  EXPECT_EQ(read().weights.at("w").values, document_.body.initializers.at("w")->reals);

  const fs::path outside = scratch_.path() / "other.data";
  fs::rename(data, outside);
  EXPECT_THAT([&] { read(); }, refuses("\"net.onnx.data\" is missing"));
  fs::create_symlink(outside, data);
  EXPECT_THAT([&] { read(); }, refuses("outside the model's folder"));
  fs::remove(data);
  scratch_.write(data, "short");
  EXPECT_THAT([&] { read(); }, refuses("net.onnx.data"));
  scratch_.write(path(), std::string(bytes).replace(bytes.find("net.onnx.data"), 13, "../other.data"));
  EXPECT_THAT([&] { read(); }, refuses("outside the model's folder"));
}

TEST_F(OnnxImport, ACountOfExternalBytesMustNotOverflow) {
  node("Gemm", {"x", initializer("w", {30, 30})});
  std::string bytes = read_file(save({1, 30}, 0), 1 << 20);
  // One entry of external_data, with as many bytes as those for the location and the offset that it replaces.
  const std::string entry = "\x6a\x26\x0a\x06length\x12\x1c" + std::string(28, '9');
  scratch_.write(path(), bytes.replace(bytes.find("location") - 4, entry.size(), entry));
  EXPECT_THAT([&] { read(); }, refuses("is not a count of bytes"));
}

TEST_F(OnnxImport, MutantsAreReadOrRefusedAsBadInput) {
  std::string y = node("Pad", {"x", list({0, 0, 0, 1, 0, 0, 1, 1})});
  y = node("Conv", {y, initializer("w", {2, 1, 2, 1})}, {{"strides", Integers{1, 2}}, {"auto_pad", "SAME_UPPER"}});
  y = node("MaxPool", {y}, {{"kernel_shape", Integers{2, 2}}, {"pads", Integers{0, 1, 1, 0}}});
  y = node("Resize", {y, "", node("Constant", {}, {{"value_floats", std::vector<float>{1, 1, 2, 2}}})});
  const std::string batch = node("Slice", {node("Shape", {y}), list({0}), list({1})});
  y = node("Reshape", {y, node("Concat", {batch, list({2, -1})}, {{"axis", int64_t{0}}})});
  y = node("Transpose", {node("Unsqueeze", {y, list({2})})}, {{"perm", Integers{0, 3, 2, 1}}});
  node("MatMul", {node("Gather", {y, list({1, -1})}, {{"axis", int64_t{1}}}), initializer("m", {2, 1})});
  const std::string bytes = read_file(save({kBatch, 1, 4, 4}), 1 << 20);
  read();

  constexpr uint64_t kMutants = 3000;
  const Random random(1);
  uint64_t accepted = 0;
  for (uint64_t i = 0; i < kMutants; ++i) {
    std::string mutant = bytes;
    mutant[random.below(2 * i, std::ssize(bytes))] = static_cast<char>(random.below(2 * i + 1, i % 2 == 0 ? 8 : 256));
    fs::remove(path());  // Overwriting makes ext4 wait for the disk.
    scratch_.write(path(), mutant);
    try {
      read();
      ++accepted;
    } catch (const InputError& error) {
      EXPECT_THAT(error.what(), HasSubstr("net.onnx"));
    }
  }
  EXPECT_GT(accepted, kMutants / 50);
}

class OnnxExport : public test::OnnxFiles {
 protected:
  OnnxExport() {
    scores_ = graph_.add(InnerProduct{}, {graph_.add_input("x", {1, 40}), graph_.add_variable(weight_)});
    graph_.add_input("label", {1});
  }

  const Variable weight_{.name = "fc.weight", .shape = {30, 40}, .filler = {.kind = Filler::Kind::uniform}};
  const TensorMap weights_ = {{weight_.name, weight_.filler.fill(weight_.shape, Random(1))}};
  Graph graph_;
  ValueId scores_;
};

TEST_F(OnnxExport, HasAFreeBatchItsMetadataAndOnlyTheInputsThatItNeeds) {
  graph_.add_output({"scores", scores_});
  write(path(), graph_, weights_, {.metadata = {{"key", "välue"}}});
  const Document document = load(path());
  ASSERT_EQ(document.inputs.size(), 1);
  EXPECT_EQ(document.inputs[0].dims, (Integers{Port::kFree, 40}));
  EXPECT_EQ(document.outputs.at(0).name, "scores");
  EXPECT_EQ(document.outputs.at(0).dims, (Integers{Port::kFree, 30}));
  EXPECT_EQ(read().metadata.at("key"), "välue");
  EXPECT_FALSE(fs::exists(path().string() + ".data"));
}

TEST_F(OnnxExport, PutsLargeWeightsBesideTheFile) {
  graph_.add_output({"scores", scores_});
  write(path(), graph_, weights_, {.max_inline_bytes = 1000});
  EXPECT_LT(fs::file_size(path()), 1000);
  EXPECT_EQ(read().weights, weights_);
}

TEST_F(OnnxExport, SaysWhenTheNetTakesOnlyOneBatch) {
  graph_.add_output({"y", graph_.add(Reshape{{1, 5, 6}}, {scores_})});
  write(path(), graph_, weights_, {.notify = [&](const std::string& notice) { notices_ = notice; }});
  EXPECT_THAT(notices_, HasSubstr("its batch is fixed"));
  EXPECT_EQ(load(path()).inputs.at(0).dims, (Integers{1, 40}));
}

TEST_F(OnnxExport, RefusesALossByNameAndWritesNothing) {
  graph_.add_output({"loss", graph_.add(SoftmaxLoss{}, {scores_, graph_.find("label")}, {"judge"})});
  EXPECT_THAT([&] { write(path(), graph_, weights_, {}); }, refuses("layer \"judge\": ONNX has no operator"));
  EXPECT_TRUE(fs::is_empty(path().parent_path()));
}

}  // namespace
}  // namespace convoy::onnx
