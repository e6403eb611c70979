#include "graph/filler.h"

#include <numeric>

#include "support/expect.h"

namespace convoy::test {
namespace {

using Kind = Filler::Kind;
using Fan = Filler::Fan;
using Values = std::vector<float>;

Values fill(const Filler& filler, const Shape& shape, uint64_t seed = 1) {
  return filler.fill(shape, Random(seed)).values;
}

/// Within five standard errors, which for the deviation are those of a normal distribution.
void expect_moments(const Values& values, double mean, double deviation) {
  const auto count = static_cast<double>(values.size());
  const double found = std::accumulate(values.begin(), values.end(), 0.0) / count;
  double squares = 0;
  for (const double value : values) squares += (value - found) * (value - found);
  EXPECT_NEAR(found, mean, 5 * deviation / std::sqrt(count));
  EXPECT_NEAR(std::sqrt(squares / count), deviation, 5 * deviation / std::sqrt(2 * count));
}

void expect_uniform(const Values& values, double low, double high) {
  expect_moments(values, (low + high) / 2, (high - low) / std::sqrt(12.0));
  EXPECT_NEAR(std::ranges::min(values), low, (high - low) / 1000);
  EXPECT_NEAR(std::ranges::max(values), high, (high - low) / 1000);
}

TEST(Filler, PartsMakeTheWhole) {
  const Shape shape{4, 3, 5};
  for (const Filler& filler : {Filler{.kind = Kind::gaussian, .sparse = 2}, Filler{.kind = Kind::positive_unitball},
                               Filler{.kind = Kind::xavier}, Filler{.kind = Kind::bilinear}, Filler{.value = 2}}) {
    Values parts(shape.elements());
    filler.fill_part(shape, Random(1), 0, std::span(parts).first(22));
    filler.fill_part(shape, Random(1), 22, std::span(parts).subspan(22));
    EXPECT_EQ(parts, fill(filler, shape));
  }
}

TEST(Filler, Constant) { EXPECT_EQ(fill({.value = 0.2F}, {2, 3}), Values(6, 0.2F)); }

TEST(Filler, Uniform) { expect_uniform(fill({.kind = Kind::uniform, .min = -1, .max = 3}, {50'000}), -1, 3); }

TEST(Filler, Gaussian) { expect_moments(fill({.kind = Kind::gaussian, .mean = 2, .deviation = 3}, {50'000}), 2, 3); }

TEST(Filler, SparseGaussianKeepsSoManyWeightsOfEachInput) {
  Values values = fill({.kind = Kind::gaussian, .mean = 1, .sparse = 15}, {100, 1000});
  std::erase(values, 0.0F);
  EXPECT_NEAR(static_cast<double>(values.size()), 15'000, 5 * std::sqrt(15'000));
  expect_moments(values, 1, 1);
}

TEST(Filler, XavierAndMsraFollowTheFan) {
  struct Case {
    Shape shape;
    Fan fan;
    double size;
  };
  for (const auto& [shape, fan, size] :
       {Case{{400, 100}, Fan::in, 100}, Case{{400, 100}, Fan::out, 400}, Case{{128, 32, 3, 3}, Fan::in, 288},
        Case{{128, 32, 3, 3}, Fan::out, 1152}, Case{{64, 16, 3, 3, 3}, Fan::average, 1080}}) {
    SCOPED_TRACE(size);
    expect_uniform(fill({.kind = Kind::xavier, .fan = fan}, shape), -std::sqrt(3 / size), std::sqrt(3 / size));
    expect_moments(fill({.kind = Kind::msra, .fan = fan}, shape), 0, std::sqrt(2 / size));
  }
}

TEST(Filler, PositiveUnitballSumsToOneForEachOutput) {
  const Values values = fill({.kind = Kind::positive_unitball}, {5, 3, 2, 2});
  EXPECT_GT(std::ranges::min(values), 0);
  EXPECT_NE(values[0], values[1]);
  for (auto row = values.begin(); row != values.end(); row += 12) {
    EXPECT_NEAR(std::accumulate(row, row + 12, 0.0), 1, 1e-6);
  }
}

TEST(Filler, BilinearIsAProductOfTriangles) {
  // 1 - |x - (k - 1) / 2| / ⌈k / 2⌉, for a kernel of k.
  const Values three{0.5F, 1, 0.5F};
  const Values four{0.25F, 0.75F, 0.75F, 0.25F};
  const Values five{1 / 3.F, 2 / 3.F, 1, 2 / 3.F, 1 / 3.F};
  const auto outer = [](const Values& slow, const Values& fast) {
    Values product;
    for (const float a : slow) {
      for (const float b : fast) product.push_back(a * b);
    }
    return product;
  };
  const Filler bilinear{.kind = Kind::bilinear};
  EXPECT_TRUE(agrees(fill(bilinear, {1, 1, 5}), five, 1e-6));
  EXPECT_TRUE(agrees(fill(bilinear, {2, 3, 4, 4}), outer(Values(6, 1), outer(four, four)), 1e-6));
  EXPECT_TRUE(agrees(fill(bilinear, {1, 1, 3, 4, 5}), outer(three, outer(four, five)), 1e-6));
}

TEST(Filler, DependsOnlyOnItsGenerator) {
  const Filler filler{.kind = Kind::xavier};
  EXPECT_EQ(fill(filler, {4, 4}, 1), fill(filler, {4, 4}, 1));
  EXPECT_NE(fill(filler, {4, 4}, 1), fill(filler, {4, 4}, 2));
}

TEST(Filler, RefusesWhatMakesNoSense) {
  const auto filling = [](const Filler& filler, const Shape& shape) { return [=] { fill(filler, shape); }; };
  EXPECT_THAT(filling({.kind = Kind::uniform, .min = 2}, {2}), refuses("min 2 is above its max 1"));
  EXPECT_THAT(filling({.kind = Kind::gaussian, .deviation = -1}, {2}), refuses("std -1 is negative"));
  EXPECT_THAT(filling({.kind = Kind::xavier, .sparse = 1}, {2}), refuses("only the gaussian filler"));
  EXPECT_THAT(filling({.kind = Kind::gaussian, .sparse = 1}, {}), refuses("does not apply to shape []"));
  EXPECT_THAT(filling({.kind = Kind::bilinear}, {4, 4}), refuses("does not apply to shape [4, 4]"));
}

}  // namespace
}  // namespace convoy::test
