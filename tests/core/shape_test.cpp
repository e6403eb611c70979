#include "core/shape.h"

#include <limits>

#include "support/expect.h"

namespace convoy::test {
namespace {

TEST(Shape, CountsAndSlices) {
  const Shape shape{2, 3, 5, 7};
  EXPECT_EQ(shape.elements(), 210);
  EXPECT_EQ(shape.elements(2), 35);
  EXPECT_EQ(shape.elements(1, 3), 15);
  EXPECT_EQ(shape.slice(0, 1) + shape.slice(3), (Shape{2, 7}));
  EXPECT_EQ(shape.with(1, 4), (Shape{2, 4, 5, 7}));
  EXPECT_EQ(format_as(shape), "[2, 3, 5, 7]");
}

TEST(Shape, AScalarHasOneElement) {
  EXPECT_EQ(Shape().elements(), 1);
  EXPECT_EQ(Shape().elements(1), 1);
  EXPECT_EQ(Shape().slice(1), Shape());
}

TEST(Shape, AxesCountFromEitherEnd) {
  const Shape shape{2, 3, 5};
  EXPECT_EQ(shape.resolve_axis(2), 2);
  EXPECT_EQ(shape.resolve_axis(-3), 0);
  EXPECT_THAT([&] { shape.resolve_axis(3); }, refuses("shape [2, 3, 5] has no axis 3"));
  EXPECT_THAT([&] { shape.resolve_axis(-4); }, refuses("no axis -4"));
  EXPECT_THAT([&] { shape.resolve_axis(int64_t{1} << 32); }, refuses("no axis 4294967296"));
}

TEST(Shape, NoProductOfExtentsOverflows) {
  constexpr int64_t kHuge = std::numeric_limits<int64_t>::max();
  const Shape largest{1 << 20, 1 << 20};
  EXPECT_EQ(largest.elements(), Shape::kMaxElements);
  EXPECT_THAT([&] { largest.with(0, (1 << 20) + 1); }, refuses("limit of 2^40 elements"));
  EXPECT_THAT([&] { return largest + Shape{2}; }, refuses("limit of 2^40 elements"));
  EXPECT_THAT(([&] { return Shape{kHuge, kHuge}; }), refuses("limit of 2^40 elements"));
  EXPECT_THAT(([] { return Shape{0, 1 << 30, 1 << 30}; }), refuses("limit of 2^40 elements"));
  EXPECT_THAT(([] { return Shape{-2, -2}; }), refuses("negative extent"));
}

TEST(Shape, TheRankIsLimited) {
  EXPECT_EQ(Shape(std::vector<int64_t>(32, 1)).rank(), 32);
  EXPECT_THAT([] { return Shape(std::vector<int64_t>(33, 1)); }, refuses("33 axes, and the limit is 32"));
}

}  // namespace
}  // namespace convoy::test
