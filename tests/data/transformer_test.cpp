#include "data/transformer.h"

#include <numeric>
#include <set>

#include "data/source_fixture.h"

namespace convoy::test {
namespace {

using Values = std::vector<float>;

Tensor counting(const Shape& shape) {
  Tensor tensor = Tensor::filled(shape, 0);
  std::iota(tensor.values.begin(), tensor.values.end(), 0.0F);
  return tensor;
}

Values transformed(const Transform& transform, const Tensor& sample, Phase phase, uint64_t seed = 0) {
  const Transformer transformer(transform, sample.shape);
  Values result(transformer.output_shape().elements());
  transformer.apply(sample.values, result, phase, Random(seed));
  return result;
}

using Transforming = SourceFixture;

TEST_F(Transforming, TrainingGivesEveryCropAndMirrorImageThatNumpyDoesAndTestingTheCentre) {
  python(R"(
    for name, shape in {"2": (2, 4, 5), "3": (2, 5, 3, 4)}.items():
        sample = np.arange(np.prod(shape)).reshape(shape)
        sample = (sample - sample % 7) * 0.5
        crop = lambda corner: sample[(slice(None), *(slice(at, at + 2) for at in corner))]
        crops = np.array([crop(corner) for corner in np.ndindex(*(n - 1 for n in shape[1:]))])
        expect("train" + name, np.vstack([crops, crops[..., ::-1]]))
        expect("test" + name, crop([(n - 2) // 2 for n in shape[1:]]))
  )");
  for (const Shape& shape : {Shape{2, 4, 5}, Shape{2, 5, 3, 4}}) {
    Tensor mean = counting(shape);
    for (float& value : mean.values) value = std::fmod(value, 7.0F);
    Transform transform{.scale = 0.5, .crop = 2, .mean = mean};
    const Values centre = expected(fmt::format("test{}", shape.rank() - 1));
    EXPECT_EQ(transformed(transform, counting(shape), Phase::test), centre);

    std::set<Values> possible;
    const Values all = expected(fmt::format("train{}", shape.rank() - 1));
    for (auto first = all.begin(); first != all.end(); first += std::ssize(centre))
      possible.emplace(first, first + std::ssize(centre));
    std::set<Values> seen;
    transform.mirror = true;
    for (uint64_t seed = 0; seed < 1000; ++seed)
      seen.insert(transformed(transform, counting(shape), Phase::train, seed));
    EXPECT_EQ(seen, possible);
  }
}

TEST(Transformer, TakesAMeanForAllOrForEachChannel) {
  const Tensor sample = counting({2, 1, 2});
  EXPECT_EQ(transformed({.mean = Tensor{{1}, {1}}}, sample, Phase::test), (Values{-1, 0, 1, 2}));
  EXPECT_EQ(transformed({.scale = 2, .mean = Tensor{{2}, {1, 10}}}, sample, Phase::test), (Values{-2, 0, -16, -14}));
  EXPECT_EQ(transformed({.mean = Tensor{{1, 2, 1, 1}, {1, 10}}}, sample, Phase::test), (Values{-1, 0, -8, -7}));
  EXPECT_EQ(transformed({.mean = counting({1, 2, 1, 2})}, sample, Phase::test), (Values{0, 0, 0, 0}));
}

TEST(Transformer, RefusesWhatDoesNotFit) {
  EXPECT_THAT([] { Transformer({.crop = 5}, {3, 9, 4}); },
              refuses("a crop of 5 does not fit samples of shape [3, 9, 4]"));
  EXPECT_THAT([] { Transformer({.mirror = true}, {10}); }, refuses("no spatial axis"));
  EXPECT_THAT([] { Transformer({.mean = counting({3})}, {1, 4, 4}); }, refuses("the mean has shape [3]"));
  EXPECT_THAT([] { Transformer({.mean = counting({1, 2, 8})}, {1, 4, 4}); }, refuses("the mean has shape [1, 2, 8]"));
}

}  // namespace
}  // namespace convoy::test
