#include "formats/caffe/text.h"

#include "formats/caffe/file_kind.h"
#include "formats/caffe/solver.h"
#include "formats/caffe_files.h"
#include "graph/serialize.h"

namespace convoy::caffe {
namespace {

using test::refuses;
using testing::ElementsAre;
using CaffeText = test::CaffeFiles;

constexpr const char* kNet = R"(name: "tiny"  # A comment.
input: "data"
input_shape { dim: 2 dim: 3 }
layer {
  name: "dense" type: "InnerProduct" bottom: "data" top: "out"
  inner_product_param { num_output: 4 bias_term: false weight_filler { type: "gaussian" std: 0.5 } }
}
)";

std::string replaced(const std::string& from, const std::string& to, std::string text = kNet) {
  EXPECT_NE(text.find(from), std::string::npos) << from;
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

std::string utf16(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes += static_cast<char>(big_endian ? unit >> 8 : unit);
    bytes += static_cast<char>(big_endian ? unit : unit >> 8);
  }
  return bytes;
}

TEST_F(CaffeText, EveryWayOfSavingANetGivesTheSameGraphAndLines) {
  const std::string plain = kNet;
  const std::u16string wide(plain.begin(), plain.end());
  const std::string expected = serialize(graph(kNet));
  for (const std::string& text : {
           "\xEF\xBB\xBF" + plain,
           utf16(u"\uFEFF" + wide, false),
           utf16(u"\uFEFF" + wide, true),
           utf16(wide, false),
           utf16(wide, true),
           replaced("\n", "\r\n"),
           replaced("\n", "\r"),
           plain + "\x1A",
           plain.substr(0, plain.size() - 1),
           replaced("A comment", "Caf\xE9 in Latin-1, \u201Cquoted\u201D"),
           replaced("\"", "'"),
           replaced("  ", "\t"),
           replaced("false", "0"),
           replaced("false", "False"),
           replaced("0.5", "5e-1f"),
           replaced("0.5", ".5;"),
           replaced("dim: 2 dim: 3", "dim: [2, 3]"),
           replaced("{ dim: 2 dim: 3 }", ": < dim: 2, dim: 3 >"),
           replaced("\"dense\"", "\"den\" 'se'"),
       }) {
    const Graph read = graph(text);
    EXPECT_EQ(serialize(read), expected) << text;
    EXPECT_EQ(shortened(read.nodes().at(0).origin.location), "net.prototxt:4");
  }
}

TEST_F(CaffeText, Utf16KeepsNamesBeyondAscii) {
  const std::u16string text = u"\uFEFFname: 'é網😀' input: 'x' input_shape { dim: 1 }";
  EXPECT_EQ(net(utf16(text, false)).name, "é網😀");
}

TEST_F(CaffeText, BrokenTextIsNamedWithItsLine) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {replaced("\"dense\"", "\u201Cdense\u201D"), ":5: this line has a typographic quotation mark"},
      {replaced("  name", "\u00A0 name"), ":5: this line has a no-break"},
      {replaced("0.5", "\u22120.5"), ":6: this line has a typographic dash"},
      {replaced("\"out\"", "\"out"), ":5: a string lacks its closing quotation mark"},
      {replaced("tiny", R"(C:\data)"), ":1: a string has a stray \\"},
      {replaced("tiny", "caf\xE9"), ":1: name should be text in UTF-8"},
      {replaced("#", "//"), ":1: expected the name of a field, but found '/'; comments begin with #"},
      {replaced("\n}", ""), ":4: this layer lacks its closing '}'"},
      {std::string(kNet) + "}", ":8: expected the name of a field, but found '}'"},
      {replaced("num_output:", "num_output ="), ":6: expected ':' or '{' after num_output, but found '='"},
      {replaced("0.5", "0,5"), ":6: expected the name of a field, but found 5"},
      {replaced("0.5", "nan"), ":6: std should be a finite number, not nan"},
      {replaced("0.5", "1e40"), ":6: std should be a finite number"},
      {replaced("output: 4", "output: -4"), ":6: num_output should be a whole number from 0 to 4294967295, not -4"},
      {replaced("output: 4", "output: 4.0"), ":6: num_output should be a whole number"},
      {replaced("output: 4", "output: 4294967296"), ":6: num_output should be a whole number"},
      {replaced("output: 4", "output { }"), ":6: num_output should be a plain value"},
      {replaced("output: 4", "output: 4 num_output: 5"), ":6: num_output is given twice"},
      {replaced("false", "no"), ":6: bias_term should be true or false"},
      {replaced("\"gaussian\"", "gaussian"), ":6: type should be a string in quotation marks"},
      {replaced("top:", "phase: TRIAN top:"), ":5: phase should be one of TRAIN, TEST, not TRIAN"},
      {replaced("layer", "\x1B[32mlayer\x1B[0m"), ":4: invalid control characters"},
      {replaced("top", std::string(1, '\0') + "top"), ":5: invalid control characters"},
      {"# Nothing.", ": the net has no layers"},
  };
  for (const auto& [text, message] : cases) EXPECT_THAT([&] { net(text); }, refuses("net.prototxt" + message));
}

TEST_F(CaffeText, EverythingUnsupportedIsListedAtOnce) {
  EXPECT_THAT(problems([&] {
                net(R"(input: "x"
                    layer { name: "a" type: "ROIPooling" bottom: "x" top: "a"
                            roi_pooling_param { pooled_w: 7 inner { list: [1, -2] } } }
                    layer { name: "b" type: "Relu" bottom: "a" top: "b" }
                    layer { name: "c" type: "Pooling" bottom: "b" top: "c"
                            pooling_param { kernel_size: 2 pool: STOCHASTIC fancy: true } }
                    layer { name: "d" type: "TanH" bottom: "typo" top: "d" })");
              }),
              ElementsAre(R"(net.prototxt:2: layer "a": the layer type "ROIPooling" is not supported)",
                          "net.prototxt:3: the field layer.roi_pooling_param is not supported",
                          R"(net.prototxt:4: layer "b": the layer type "Relu" is not supported; write "ReLU")",
                          R"(net.prototxt:5: layer "c": STOCHASTIC pooling is not supported)",
                          "net.prototxt:6: the field pooling_param.fancy is not supported",
                          R"(net.prototxt:7: layer "d": no earlier layer of the TRAIN phase makes its bottom "typo")"));
}

TEST_F(CaffeText, FieldsWithoutEffectAreToldOnce) {
  net(R"(input: "x" engine: "MKL2017"
         layer { type: "ReLU" bottom: "x" top: "x" relu_param { engine: MKLDNN } }
         layer { type: "TanH" bottom: "x" top: "x" dropout_param { } })");
  EXPECT_THAT(notices_, testing::UnorderedElementsAre("net.prototxt:1: engine has no effect (here and in 1 more)",
                                                      "net.prototxt:3: dropout_param has no effect on a TanH layer"));
}

TEST_F(CaffeText, LimitsAreStated) {
  const auto repeated = [](const std::string& part, size_t times) {
    std::string text;
    while (times-- > 0) text += part;
    return text;
  };
  EXPECT_THAT([&] { net(repeated("layer {", 100'000)); }, refuses("blocks nest beyond the limit of 32"));
  EXPECT_THAT([&] { net(std::string(kMaxTextBytes + 1, ' ')); }, refuses("beyond the limit of 16 MiB"));
  EXPECT_THAT([&] { net(repeated("layer {}\n", 10'001)); }, refuses("beyond the limit of 10000 layers"));
  EXPECT_THAT([&] { net(repeated("odd: 1\n", 5000)); }, refuses("reading stopped after 1000 problems"));
}

TEST_F(CaffeText, FilesOfAnotherKindAreRecognised) {
  const auto a_net = scratch_.write("a", kNet);
  const auto a_solver = scratch_.write("b", "# layer\ndisplay: 1 net_param { layer { } }");
  const std::filesystem::path weights = "tests/formats/expected/smooth_net.caffemodel";
  EXPECT_EQ(kind_of(a_net), FileKind::net);
  EXPECT_EQ(kind_of(a_solver), FileKind::solver);
  EXPECT_EQ(kind_of(weights), FileKind::binary);
  EXPECT_THAT([&] { read_net(a_solver, {}, notify_); }, refuses("it is a solver, not a net"));
  EXPECT_THAT([&] { read_solver(a_net, {}, notify_); }, refuses("it is not a solver"));
  EXPECT_THAT([&] { read_net(weights, {}, notify_); }, refuses("it is a binary file"));
  EXPECT_THAT([&] { kind_of(scratch_.path()); }, refuses("is a folder, where a file is needed"));
  EXPECT_THAT([&] { kind_of(scratch_.path() / "absent"); }, refuses("absent: cannot be read: No such file"));
}

}  // namespace
}  // namespace convoy::caffe
