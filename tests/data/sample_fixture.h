#pragma once

#include "data/source_fixture.h"

namespace convoy::test {

/// Sources of twelve small images, which Python has as `images` and as files/0.png and so on, with `labels`.
struct SampleFixture : SourceFixture {
  static constexpr int kRows = 12;

  void with_samples(std::string_view script) const {
    constexpr std::string_view kPrelude = R"(
    from pathlib import Path
    from data_files import *
    def put(name, content):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    images = [encoded(rng.integers(0, 256, (4, 5, 3), "u1")) for _ in range(12)]
    labels = [row % 3 for row in range(12)]
    names = [["cat", "dog", "zebra finch"][label] for label in labels]
    for row, image in enumerate(images):
        put(f"files/{row}.png", image)
    )";
    python(fmt::format("\n    import sys; sys.path.append({:?}){}{}", std::filesystem::absolute("benchmarks").string(),
                       kPrelude, script));
  }

  std::unique_ptr<Source> open(const std::string& name, const Names& inputs = {"data", "label"},
                               const SourceOptions& options = {}) {
    return open_source(
        directory.path() / name, inputs, [&](const std::string& line) { lines.push_back(line); }, options);
  }

  static std::vector<float> label(const Source& source, int64_t row) {
    std::vector<float> values(source.columns().at(1).shape.elements());
    std::string scratch;
    source.read(row, std::array<std::span<float>, 2>{{{}, values}}, scratch);
    return values;
  }

  static std::string image(const Source& source, int64_t row, size_t column = 0) {
    std::string scratch;
    return std::string(source.read_image(row, column, scratch));
  }

  std::string file(int64_t row) const { return content_of(directory.path() / fmt::format("files/{}.png", row)); }

  /// Reads in an order that jumps about.
  void expect_samples(const std::string& name, const Names& classes = {}) {
    SCOPED_TRACE(name);
    const std::unique_ptr<Source> source = open(name);
    ASSERT_EQ(source->rows(), kRows);
    EXPECT_EQ(source->columns().at(1).classes, classes);
    EXPECT_EQ(source->columns()[1].shape, Shape{});
    for (int64_t i = 0; i < kRows; ++i) {
      const int64_t row = i * 7 % kRows;
      EXPECT_EQ(image(*source, row), file(row));
      EXPECT_THAT(label(*source, row), testing::ElementsAre(row % 3));
    }
  }

  auto opening(const std::string& name) {
    return [=, this] { open(name); };
  }

  const Names animals{"cat", "dog", "zebra finch"};
  Names lines;
};

}  // namespace convoy::test
