#include "data/prepare/convert.h"

#include "data/sample_fixture.h"

namespace convoy::test {
namespace {

using Converting = SampleFixture;

TEST_F(Converting, RefusesValuesThatTheFirstSamplesTypeCannotHold) {
  with_samples(R"(
    cases = {"fits": ("u1", 255), "large": ("u1", 256), "negative": ("u1", -1),
             "part": ("i2", 0.5), "wide": ("i2", 40000)}
    for name, (kind, value) in cases.items():
        put(f"{name}/a/0.npy", npy(np.array([1, 2], kind)))
        put(f"{name}/a/1.npy", npy(np.array([3, value], "f4")))
  )");
  const auto pack = [&](const std::string& name) {
    convert(*open(name), {.output = directory.path() / (name + ".tar")}, {});
  };
  pack("fits");
  EXPECT_THAT(read_all(*open("fits.tar")), testing::ElementsAre(1, 2, 0, 3, 255, 0));
  for (const char* name : {"large", "negative", "part", "wide"}) {
    EXPECT_THAT([&] { pack(name); }, refuses("does not fit the type of the first sample")) << name;
  }
}

}  // namespace
}  // namespace convoy::test
