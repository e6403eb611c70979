#include <cstring>

#include "formats/caffe/datum.h"
#include "formats/caffe/deploy.h"
#include "formats/caffe/mean.h"
#include "formats/caffe/weights.h"
#include "formats/caffe_files.h"
#include "graph/ops/batch_norm.h"

namespace convoy::caffe {
namespace {

using test::refuses;
using testing::ElementsAre;

// Protobuf's wire format, spelled out so that the field numbers here do not come from the schema under test.

std::string varint(uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

std::string integer(uint64_t field, int64_t value) { return varint(field << 3) + varint(value); }

std::string delimited(uint64_t field, const std::string& bytes) {
  return varint(field << 3 | 2) + varint(bytes.size()) + bytes;
}

template <typename T = float>
std::string raw(const std::vector<T>& values) {
  std::string bytes(values.size() * sizeof(T), '\0');
  std::memcpy(bytes.data(), values.data(), bytes.size());
  return bytes;
}

std::string shape(const std::vector<int64_t>& dims) {
  std::string packed;
  for (const int64_t dim : dims) packed += varint(dim);
  return delimited(7, delimited(1, packed));
}

std::string old_shape(int64_t n, int64_t c, int64_t h, int64_t w) {
  return integer(1, n) + integer(2, c) + integer(3, h) + integer(4, w);
}

std::string blob(const std::vector<int64_t>& dims, const std::vector<float>& values) {
  return delimited(7, shape(dims) + delimited(5, raw(values)));
}

std::string layer(const std::string& name, const std::string& rest) {
  return delimited(100, delimited(1, name) + rest);
}

std::vector<float> elements_of(const Datum& datum) {
  std::vector<float> values(datum.elements());
  datum.copy_to(values);
  return values;
}

std::string datum_shape() { return integer(1, 1) + integer(2, 1) + integer(3, 3); }

TEST(CaffeDatum, BytesAreViewedInPlaceAndUnsigned) {
  const std::string record = datum_shape() + delimited(4, "\x01\x80\xFF") + integer(5, -1) + delimited(9, "unknown");
  const Datum datum = parse_datum(record);
  EXPECT_THAT(datum.dims, ElementsAre(1, 1, 3));
  EXPECT_EQ(datum.label, -1);
  EXPECT_FALSE(datum.encoded);
  EXPECT_EQ(static_cast<const void*>(datum.bytes.data()), record.data() + 8);
  EXPECT_THAT(elements_of(datum), ElementsAre(1, 128, 255));
}

TEST(CaffeDatum, FloatsComeSinglyOrPacked) {
  const std::string record = datum_shape() + varint(6 << 3 | 5) + raw({0.5F}) + delimited(6, raw({-2.0F, 3.0F}));
  EXPECT_THAT(elements_of(parse_datum(record)), ElementsAre(0.5F, -2, 3));
}

TEST(CaffeDatum, AnEncodedImageNeedsNoShape) {
  const std::string record = delimited(4, "JPEG") + integer(5, 300) + integer(7, 1);
  EXPECT_THAT(parse_datum(record), testing::FieldsAre(ElementsAre(0, 0, 0), 300, true, "JPEG", record));
}

TEST(CaffeDatum, DamageIsRefused) {
  const std::string record = datum_shape() + delimited(4, "abc");
  for (size_t size = 0; size < record.size(); ++size) EXPECT_THROW(parse_datum(record.substr(0, size)), InputError);
  EXPECT_THAT([] { parse_datum(datum_shape() + delimited(4, "ab")); }, refuses("it has 2 values, but its shape"));
  EXPECT_THAT([] { parse_datum(datum_shape() + delimited(6, "0123456789abc")); }, refuses("damaged"));
  EXPECT_THAT([] { parse_datum(integer(1, 1 << 30) + integer(2, 1 << 30) + integer(3, 1 << 30)); },
              refuses("impossible shape"));
}

class CaffeWeights : public test::CaffeFiles {
 protected:
  Weights read(const std::string& bytes, const Graph& into) {
    return read_weights(scratch_.write("w.caffemodel", bytes), into);
  }
  Weights read(const std::string& bytes) {
    return read(bytes, graph(R"(input: "x" input_shape { dim: [1, 3] }
        layer { name: "a" type: "InnerProduct" bottom: "x" top: "a" inner_product_param { num_output: 2 } }
        layer { name: "b" type: "Bias" bottom: "a" top: "b" })"));
  }
};

TEST_F(CaffeWeights, LayersAreMatchedByName) {
  const std::string forks_field = delimited(143, "\xFF\xFF") + integer(4, 7);
  const Weights weights =
      read(layer("gone", blob({1}, {0})) + layer("relu", "") + layer("b", blob({2}, {7, 8}) + forks_field));
  EXPECT_EQ(weights.variables, (TensorMap{{"b.bias", {{2}, {7, 8}}}}));
  EXPECT_THAT(weights.loaded, ElementsAre("b"));
  EXPECT_THAT(weights.skipped, ElementsAre("gone"));
  EXPECT_THAT(weights.fresh, ElementsAre("a"));
}

TEST_F(CaffeWeights, OldLayersShapesAndDoublesAreRead) {
  const std::string weight = old_shape(1, 1, 2, 3) + delimited(5, raw({1.0F, 2.0F, 3.0F, 4.0F, 5.0F, 6.0F}));
  const std::string bias = old_shape(1, 1, 1, 2) + delimited(8, raw<double>({7, 8}));
  EXPECT_EQ(
      read(delimited(2, delimited(4, "a") + integer(5, 14) + delimited(6, weight) + delimited(6, bias))).variables,
      (TensorMap{{"a.weight", {{2, 3}, {1, 2, 3, 4, 5, 6}}}, {"a.bias", {{2}, {7, 8}}}}));
}

TEST_F(CaffeWeights, TheFirstFormIsRead) {
  const std::string bias = old_shape(1, 1, 1, 2) + delimited(5, raw({7.0F, 8.0F}));
  EXPECT_EQ(read(delimited(2, delimited(1, delimited(1, "b") + delimited(50, bias)))).variables,
            (TensorMap{{"b.bias", {{2}, {7, 8}}}}));
}

TEST_F(CaffeWeights, WhatDoesNotFitIsRefused) {
  const std::string good = layer("b", blob({2}, {7, 8}));
  const std::vector<std::pair<std::string, std::string>> cases{
      {layer("a", blob({3, 2}, {1, 2, 3, 4, 5, 6}) + blob({2}, {7, 8})),
       "w.caffemodel: layer \"a\": blob 0 has shape [3, 2] in the file, but [2, 3] in the net"},
      {layer("a", blob({2, 3}, {1, 2, 3, 4, 5, 6})), "it has 1 blobs in the file, but 2 in the net"},
      {layer("b", blob({2}, {7})), "a blob of shape [2] holds 1 values"},
      {layer("B", blob({2}, {7, 8})), "none of its layers with weights (B) is among the net's (a, b)"},
      {"", "none of its layers with weights (none)"},
      {good.substr(0, good.size() - 1), "cut short"},
      {"\x89HDF\r\n\x1A\n", "HDF5"},
      {"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n", "Git LFS pointer"},
  };
  for (const auto& [bytes, cause] : cases) EXPECT_THAT([&] { read(bytes); }, refuses(cause));
}

TEST_F(CaffeWeights, AnAffineBatchNormIsTwoLayers) {
  Graph affine;
  const auto variable = [&](const char* name) { return affine.add_variable({.name = name, .shape = {1}}); };
  const ValueIds inputs{
      affine.add_input("x", {2, 1}), variable("mean"), variable("var"), {}, variable("w"), variable("b")};
  affine.add_output({"y", add_batch_norm(affine, {}, inputs, {"n"})});
  const TensorMap values{{"mean", {{1}, {1}}}, {"var", {{1}, {2}}}, {"w", {{1}, {3}}}, {"b", {{1}, {4}}}};

  const std::string summed = layer("n", blob({1}, {4}) + blob({1}, {8}) + blob({1}, {4}));
  EXPECT_EQ(read(summed + layer("n_scale", blob({1}, {3}) + blob({1}, {4})), affine).variables, values);

  const TensorMap deployed = read(write_weights(affine, values), graph(write_deploy(affine, "n"))).variables;
  EXPECT_EQ(deployed, (TensorMap{{"n.running_mean", {{1}, {1}}},
                                 {"n.running_var", {{1}, {2}}},
                                 {"n.running_count", {{1}, {1}}},
                                 {"n_scale.weight", {{1}, {3}}},
                                 {"n_scale.bias", {{1}, {4}}}}));
}

TEST_F(CaffeWeights, TooManyForTheFormatAreRefused) {
  const Graph huge = graph(R"(input: "x" input_shape { dim: [1, 30000] }
      layer { type: "InnerProduct" bottom: "x" top: "y" inner_product_param { num_output: 30000 } })");
  EXPECT_THAT([&] { write_weights(huge, {}); }, refuses("beyond the 2 GiB"));
}

TEST_F(CaffeWeights, AMeanFileIsOneSample) {
  const std::string values = delimited(5, raw({1.0F, 2.0F}));
  const auto mean = [&](const std::string& bytes) { return read_mean(scratch_.write("mean", bytes)); };
  EXPECT_EQ(mean(shape({1, 1, 1, 2, 1}) + values), (Tensor{{1, 1, 2, 1}, {1, 2}}));
  EXPECT_EQ(mean(shape({1, 2, 1}) + values), (Tensor{{1, 2, 1}, {1, 2}}));
  EXPECT_THAT([&] { mean(""); }, refuses("it holds no values"));
  EXPECT_THAT([&] { mean(shape({3}) + values); }, refuses("mean: a blob of shape [3] holds 2 values"));

  scratch_.write("mean", old_shape(1, 2, 1, 1) + values);
  const Net read =
      net("layer { type: 'Data' top: 'x' data_param { batch_size: 1 } transform_param { mean_file: 'mean' } }");
  EXPECT_EQ(read.feeds.at(0).transform.mean, (Tensor{{2, 1, 1}, {1, 2}}));
}

}  // namespace
}  // namespace convoy::caffe
