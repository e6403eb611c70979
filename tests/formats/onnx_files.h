#pragma once

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "core/random.h"
#include "formats/onnx/document.h"
#include "formats/onnx/read.h"
#include "support/expect.h"
#include "support/scratch_directory.h"

namespace convoy::test {

/// Makes ONNX files node by node, with one input "x" and the last node's output as the result.
class OnnxFiles : public testing::Test {
 protected:
  std::string node(const std::string& type, onnx::Names inputs, onnx::Attributes attributes = {}) {
    const std::string name = fmt::format("n{}", document_.body.operations.size());
    document_.body.operations.push_back({.type = type,
                                         .name = name,
                                         .inputs = std::move(inputs),
                                         .outputs = {name},
                                         .attributes = std::move(attributes)});
    return name;
  }
  std::string number(float value) { return node("Constant", {}, {{"value_float", value}}); }
  std::string list(const onnx::Integers& values) { return node("Constant", {}, {{"value_ints", values}}); }
  std::string initializer(const std::string& name, const Shape& shape, std::optional<float> value = std::nullopt) {
    const Filler filler = value ? Filler{.value = *value} : Filler{.kind = Filler::Kind::uniform};
    document_.body.initializers[name] = onnx::real_array(shape, filler.fill(shape, Random(1).fork(name)).values);
    return name;
  }

  std::filesystem::path save(const onnx::Integers& input, int64_t max_inline_bytes = 1 << 30) {
    document_.inputs = {{"x", input}};
    document_.outputs = {{document_.body.operations.back().outputs[0]}};
    onnx::save(path(), document_, max_inline_bytes);
    return path();
  }
  onnx::Model read() {
    return onnx::read(path(), [&](const std::string& notice) { notices_ += notice + "\n"; });
  }
  onnx::Model read(const onnx::Integers& input) {
    save(input);
    return read();
  }
  std::filesystem::path path() const { return scratch_.path() / "model" / "net.onnx"; }

  void SetUp() override { std::filesystem::create_directory(path().parent_path()); }

  onnx::Document document_{.name = "net", .opset = 13};
  ScratchDirectory scratch_;
  std::string notices_;
};

}  // namespace convoy::test
