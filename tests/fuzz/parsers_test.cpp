// Whatever the bytes, a parser either reads them soundly or throws an InputError. fuzz/run searches further.

#include "parsers.h"

#include "core/random.h"
#include "support/expect.h"
#include "support/files.h"
#include "support/python.h"

namespace convoy::test {
namespace {

constexpr uint64_t kTrialsPerParser = 1000;

/// One of the accidents that happen to files, or a number at the edge of its range.
void mutate(std::string& bytes, const Random& random) {
  using namespace std::string_view_literals;
  constexpr std::array kEdges{"\0\0\0\0"sv,
                              "\xff\xff\xff\xff\xff\xff\xff\xff"sv,
                              "\xff\xff\xff\x7f"sv,
                              "\x80"sv,
                              "-1"sv,
                              "77777777777"sv,
                              "\""sv,
                              "\n"sv,
                              "{"sv};
  if (bytes.empty()) return;
  // Archives and databases are mostly zeros, where a change means little.
  const size_t at = std::min(bytes.find_first_not_of('\0', random.below(0, bytes.size())), bytes.size() - 1);
  const size_t count = 1 + random.below(1, 16);
  const std::string_view edge = kEdges.at(random.below(2, kEdges.size()));
  switch (random.below(3, 8)) {
    case 0:
      bytes.resize(at);
      break;
    case 1:
      bytes.erase(at, count);
      break;
    case 2:
      bytes.insert(at, bytes.substr(random.below(4, bytes.size()), count));
      break;
    case 3:
    case 4:
      bytes.replace(at, edge.size(), edge);
      break;
    default:
      bytes[std::min(at + random.below(4, 4), bytes.size() - 1)] ^= static_cast<char>(1 << random.below(5, 8));
  }
}

struct Parsers : testing::TestWithParam<fuzz::Parser> {
  static const std::filesystem::path& seeds() {
    static const ScratchDirectory directory;
    if (!std::filesystem::exists(directory.path() / "beside")) {
      run_python(directory, fmt::format("\n    import runpy, pathlib\n    runpy.run_path({:?})['main'](pathlib.Path())",
                                        std::filesystem::absolute("fuzz/seeds.py").string()));
    }
    return directory.path();
  }
};

TEST_P(Parsers, ReadOrRefuseAnyBytes) {
  const fuzz::Parser& parser = GetParam();
  const std::filesystem::path folder = seeds() / "beside";
  std::vector<std::string> sound;
  for (const std::string& name : names_in(seeds() / parser.name)) {
    EXPECT_NO_THROW(parser.read(sound.emplace_back(content_of(seeds() / parser.name / name)), folder)) << name;
  }

  uint64_t accepted = 0;
  for (uint64_t trial = 0; trial < kTrialsPerParser; ++trial) {
    const Random random = Random(trial).fork(parser.name);
    std::string bytes = sound[trial % sound.size()];
    for (uint64_t change = 0; change <= random.below(0, 3); ++change) mutate(bytes, random.fork(change));
    ASSERT_NO_THROW(accepted += parser.accepts(bytes, folder) ? 1 : 0) << "in trial " << trial;
  }
  // Else the changes would not reach the parser's checks. TFRecord's checksums leave none to accept.
  EXPECT_LT(accepted, kTrialsPerParser * 9 / 10);
  EXPECT_TRUE(accepted > 0 || parser.name == "tfrecord");
}

INSTANTIATE_TEST_SUITE_P(All, Parsers, testing::ValuesIn(fuzz::parsers().begin(), fuzz::parsers().end()),
                         [](const auto& test) { return std::string(test.param.name); });

}  // namespace
}  // namespace convoy::test
