#pragma once

#include <cstring>
#include <string>
#include <vector>

#include "core/random.h"
#include "data/source.h"
#include "support/expect.h"
#include "support/files.h"
#include "support/python.h"

namespace convoy::test {

/// Python writes data in some format, and with expect(name, arrays...) the values that Convoy must find there.
struct SourceFixture : testing::Test {
  using Names = std::vector<std::string>;

  void python(std::string_view script) const {
    constexpr std::string_view kPrelude = R"(
    rng = np.random.default_rng(0)
    def expect(name, *columns):
        np.hstack([column.astype("f4").reshape(len(column), -1) for column in columns]).tofile(name + ".expected")
    )";
    run_python(directory, fmt::format("{}{}", kPrelude, script));
  }

  std::unique_ptr<Source> open(const std::string& name, const Names& inputs = {"data", "label"}) const {
    return open_source(directory.path() / name, inputs, ignore_notice);
  }

  /// The columns of each row side by side. Reads backwards, so that nothing can rely on the order.
  static std::vector<float> read_all(const Source& source) {
    int64_t width = 0;
    for (const Source::Column& column : source.columns()) width += column.shape.elements();
    std::vector<float> table(source.rows() * width);
    std::string scratch;
    for (int64_t row = source.rows() - 1; row >= 0; --row) {
      std::vector<std::span<float>> values;
      float* next = &table[row * width];
      for (const Source::Column& column : source.columns())
        next += values.emplace_back(next, column.shape.elements()).size();
      source.read(row, values, scratch);
    }
    return table;
  }

  std::vector<float> expected(const std::string& name) const {
    const std::string bytes = content_of(directory.path() / (name + ".expected"));
    std::vector<float> values(bytes.size() / sizeof(float));
    std::memcpy(values.data(), bytes.data(), bytes.size());
    return values;
  }

  void expect_values(const std::string& name, const Names& inputs = {"data", "label"}) const {
    EXPECT_TRUE(agrees(read_all(*open(name, inputs)), expected(name), 0)) << name;
  }

  auto reading(const std::string& name, const Names& inputs = {"data", "label"}) const {
    return [=, this] { read_all(*open(name, inputs)); };
  }

  /// A file cut to any of many lengths must be refused when it is opened.
  void expect_cuts_refused(const std::string& name, const Names& inputs = {"data", "label"}) const {
    const std::string whole = content_of(directory.path() / name);
    for (size_t size = 0; size < whole.size(); size += 1 + size / 16) {
      directory.write(name, whole.substr(0, size));
      EXPECT_THROW(open(name, inputs), InputError) << name << " cut to " << size << " bytes";
    }
    directory.write(name, whole);
  }

  /// Changes bytes in the first `span` of every `stride`. Some must be refused, and none may do worse than that.
  void expect_damage_survived(const std::string& name, uint64_t stride, uint64_t span,
                              const Names& inputs = {"data", "label"}) const {
    const std::string whole = content_of(directory.path() / name);
    int refused = 0;
    for (uint64_t trial = 0; trial < 500; ++trial) {
      const Random random(trial);
      std::string changed = whole;
      changed[(random.below(0, whole.size() / stride + 1) * stride + random.below(1, span)) % whole.size()] =
          static_cast<char>(random.bits(2));
      directory.write(name, changed);
      try {
        read_all(*open(name, inputs));
      } catch (const InputError&) {
        ++refused;
      }
    }
    EXPECT_GT(refused, 50) << name;
  }

  const ScratchDirectory directory;
};

}  // namespace convoy::test
