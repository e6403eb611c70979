#include "data/transformer.h"

#include <cmath>
#include <map>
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

/// How often each arrangement of a sample's values comes in training.
std::map<Values, int> arrangements(const Augmentation& augmentation, const Shape& shape) {
  std::map<Values, int> counts;
  for (int seed = 0; seed < 4800; ++seed) {
    ++counts[transformed({.augmentation = augmentation}, counting(shape), Phase::train, seed)];
  }
  return counts;
}

TEST(Transformer, DrawsEachFlipAndRotationAlike) {
  const std::vector<std::tuple<Augmentation, Shape, int>> cases = {{{.mirror = true}, {2, 2, 3, 4}, 2},
                                                                   {{.flip = true}, {2, 2, 3, 4}, 8},
                                                                   {{.rotate = true}, {2, 3, 2, 3}, 4},
                                                                   {{.rotate = true}, {2, 3, 3, 3}, 24},
                                                                   {{.flip = true, .rotate = true}, {1, 2, 2, 2}, 48}};
  for (const auto& [augmentation, shape, expected] : cases) {
    const std::map<Values, int> counts = arrangements(augmentation, shape);
    EXPECT_EQ(std::ssize(counts), expected);
    for (const auto& [values, count] : counts) {
      EXPECT_NEAR(count, 4800.0 / expected, 0.4 * 4800 / expected);
      EXPECT_TRUE(std::ranges::is_permutation(values, counting(shape).values));
    }
    EXPECT_EQ(transformed({.augmentation = augmentation}, counting(shape), Phase::test), counting(shape).values);
  }
  EXPECT_THAT(arrangements({.rotate = true}, {1, 2, 2}),
              testing::ElementsAre(testing::Key(Values{0, 1, 2, 3}), testing::Key(Values{1, 3, 0, 2}),
                                   testing::Key(Values{2, 0, 3, 1}), testing::Key(Values{3, 2, 1, 0})));
  EXPECT_THAT([] { arrangements({.rotate = true}, {1, 2, 3, 4}); }, refuses("no two of their sides are equal"));
}

TEST(Transformer, TakesTheLogarithmFirstAndTheDeviationLast) {
  const Transform transform{.scale = 3, .mean = Tensor{{2}, {1, 2}}, .deviation = {2, 4}, .log1p = true};
  const Tensor sample{{2, 1, 1, 2}, {0, std::expm1(3.0F), std::expm1(2.0F), std::expm1(6.0F)}};
  EXPECT_THAT(transformed(transform, sample, Phase::test),
              testing::Pointwise(testing::FloatNear(1e-5F), Values{-1.5, 3, 0, 3}));
}

TEST(Transformer, TakesTheSameLogarithmOfCountsAsOfOtherValues) {
  for (const float last : {0.0F, 1.0F, 32767.0F, 32768.0F, 0x1p23F, 1e30F, INFINITY, 0.5F, 7.001F, -0.5F, -1.0F}) {
    const Values values = {0, 3, 200, last};
    Values expected = values;
    for (float& value : expected) value = std::log1p(value);
    EXPECT_EQ(transformed({.log1p = true}, {{1, 4}, values}, Phase::test), expected);
  }
}

}  // namespace
}  // namespace convoy::test
