#include <numeric>

#include "data/image_fixture.h"
#include "data/images/framing.h"

namespace convoy::test {
namespace {

using ImageTransform = ImageFixture;

/// Pillow rounds to whole levels after each of its two passes.
constexpr double kRounding = 1.01;

TEST_F(ImageTransform, TestingResizesAndCropsAsTorchvision) {
  pillow(R"(
    sizes = (500, 375), (333, 500), (256, 256), (257, 256), (259, 256), (40, 31), (1, 1), (3, 90), (1100, 900)
    for row, (width, height) in enumerate(sizes):
        image = save(photo(width, height), f"set/a/{row}." + ("png" if width > 1000 else "jpg"))
        width, height = (int(256 * side / min(image.size)) for side in image.size)
        left, top = round((width - 224) / 2), round((height - 224) / 2)
        keep(str(row), image.resize((width, height), Image.BILINEAR).crop((left, top, left + 224, top + 224)))
  )");
  const Dataset data = dataset("set", with({.color = Color::rgb, .resize = {Resize::Kind::crop, 224, 224}}));
  ASSERT_EQ(data.rows(), 9);
  for (int64_t row = 0; row < 9; ++row) EXPECT_TRUE(matches(sample(data, row), std::to_string(row), kRounding));
}

TEST_F(ImageTransform, TrainingResizesItsRandomPartAsPillow) {
  constexpr int kSeeds = 24;
  std::string boxes;
  int mirrored = 0;
  for (int seed = 0; seed < kSeeds; ++seed) {
    const auto [rows, columns] =
        random_framing({.height = 120, .width = 170}, {Resize::Kind::crop, 64, 64}, Random(seed));
    boxes += fmt::format("({}, {}, {}, {}, {}),", columns.source.begin, rows.source.begin, columns.source.end,
                         rows.source.end, Random(seed).below(0, 2));
    mirrored += static_cast<int>(Random(seed).below(0, 2));
  }
  ASSERT_THAT(mirrored, testing::AllOf(testing::Gt(0), testing::Lt(kSeeds)));
  pillow(fmt::format(R"(
    image = save(photo(170, 120), "set/a/0.jpg")
    for seed, (*box, mirrored) in enumerate([{}]):
        pixels = np.asarray(image.crop(box).resize((64, 64), Image.BILINEAR))
        keep(str(seed), ((pixels[:, ::-1] if mirrored else pixels) - np.array([1, 2, 3])) * 2)
  )",
                     boxes));
  const Dataset data = dataset(
      "set",
      with({.scale = 2, .mean = Tensor{{3}, {1, 2, 3}}, .color = Color::rgb, .resize = {Resize::Kind::crop, 64, 64}}));
  for (int seed = 0; seed < kSeeds; ++seed) {
    EXPECT_TRUE(matches(sample(data, 0, Phase::train, seed), std::to_string(seed), 2 * kRounding));
  }
}

TEST_F(ImageTransform, ALargeJpegIsShrunkAsItIsDecoded) {
  pillow(R"(
    for row, shrink in enumerate((2, 4, 8)):
        side = 64 * shrink + 13
        image = save(photo(2 * side, side, grain=5), f"set/a/{row}.jpg", quality=95)
        keep(f"full{row}", image.resize((128, 64), Image.BILINEAR).crop((36, 4, 92, 60)))
        image = Image.open(image.filename)
        _, box = image.draft("RGB", (128, 64))
        assert box[3] == side / shrink
        keep(f"draft{row}", image.resize((128, 64), Image.BILINEAR, box).crop((36, 4, 92, 60)))
  )");
  const Dataset data = dataset("set", with({.color = Color::rgb, .resize = {Resize::Kind::crop, 56, 56}}));
  for (int64_t row = 0; row < 3; ++row) {
    EXPECT_TRUE(matches(sample(data, row), fmt::format("draft{}", row), kRounding));
    EXPECT_TRUE(matches(sample(data, row), fmt::format("full{}", row), 6));
  }
}

TEST(RandomFraming, HasTorchvisionsAreasAndRatios) {
  std::vector<double> areas;
  int wide = 0;
  for (uint64_t seed = 0; seed < 4000; ++seed) {
    const auto [rows, columns] =
        random_framing({.height = 1000, .width = 1000}, {Resize::Kind::crop, 224, 224}, Random(seed));
    ASSERT_TRUE(rows.source.begin >= 0 && rows.source.end <= 1000);
    ASSERT_TRUE(columns.source.begin >= 0 && columns.source.end <= 1000);
    const double ratio = static_cast<double>(columns.source.size()) / static_cast<double>(rows.source.size());
    ASSERT_LT(std::abs(std::log(ratio)), std::log(4.0 / 3) + 0.005);
    wide += ratio > 1 ? 1 : 0;
    areas.push_back(static_cast<double>(rows.source.size() * columns.source.size()) / 1e6);
  }
  EXPECT_NEAR(wide, 2000, 100);
  EXPECT_NEAR(std::ranges::min(areas), 0.08, 0.002);
  EXPECT_GT(std::ranges::max(areas), 0.96);
  // An area fits if it is at most exp(-|log ratio|). Integrating over the draws that fit gives this mean.
  EXPECT_NEAR(std::reduce(areas.begin(), areas.end()) / 4000, 0.478, 0.01);

  const auto [rows, columns] = random_framing({.height = 30, .width = 1000}, {Resize::Kind::crop, 224, 224}, Random(0));
  EXPECT_EQ(std::tie(rows.source.begin, rows.source.end, columns.source.begin, columns.source.end),
            std::tuple(0, 30, 480, 520));
}

TEST_F(ImageTransform, WithoutResizingAFileIsTreatedAsItsPixels) {
  pillow(R"(
    images = [save(photo(50, 41), f"set/a/{row}.{ending}") for row, ending in enumerate(("jpg", "png"))]
    np.save("x.npy", np.stack(images)[..., ::-1].transpose(0, 3, 1, 2))
    np.save("y.npy", [0, 0])
  )");
  Tensor mean = Tensor::filled({1, 3, 41, 50}, 0);
  std::iota(mean.values.begin(), mean.values.end(), 0.0F);
  for (const Transform& transform : {Transform{}, Transform{.crop = 20, .mirror = true, .mean = Tensor{{3}, {1, 2, 3}}},
                                     Transform{.scale = 0.3F, .crop = 33, .mirror = true, .mean = mean}}) {
    const Dataset files = dataset("set", with(transform));
    const Dataset arrays = dataset("x.npy,y.npy", with(transform));
    for (int seed = 0; seed < 16; ++seed) {
      const Phase phase = seed < 12 ? Phase::train : Phase::test;
      EXPECT_EQ(sample(files, seed % 2, phase, seed), sample(arrays, seed % 2, phase, seed));
    }
  }
}

TEST_F(ImageTransform, ChannelsFollowTheTransformThenTheNetThenTheFirstImage) {
  pillow(R"(
    save(photo(9, 8, "L"), "grey/a/0.png")
    color = save(photo(9, 8), "grey/a/1.png")
    keep("bgr", np.asarray(color)[..., ::-1])
    keep("grey", color.convert("L"))
    keep("bgra", np.asarray(save(photo(9, 8, "RGBA"), "clear/a/0.png"))[..., [2, 1, 0, 3]])
  )");
  EXPECT_THAT([&] { sample(dataset("grey"), 1); }, refuses("a/1.png: it is in colour, but the first image is grey"));
  EXPECT_TRUE(matches(sample(dataset("grey", with({.color = Color::bgr})), 1), "bgr", 0));
  EXPECT_TRUE(matches(sample(dataset("grey", with({.color = Color::grey})), 1), "grey", 0));
  EXPECT_TRUE(matches(sample(dataset("grey", with({.mean = Tensor::filled({3}, 0)})), 1), "bgr", 0));
  EXPECT_TRUE(matches(sample(dataset("clear"), 0), "bgra", 0));

  Net fixed = classifier();
  fixed.feeds[0].columns[0].shape = Shape{3, 8, 9};
  EXPECT_TRUE(matches(sample(dataset("grey", fixed), 1), "bgr", 0));
  fixed.feeds[0].columns[0].shape = Shape{2, 8, 9};
  EXPECT_THAT([&] { dataset("grey", fixed); }, refuses("has 2 channels, but an image gives 1, 3 or 4"));
}

TEST_F(ImageTransform, ASizeWithNoRuleIsRefused) {
  pillow(R"(
    save(photo(20, 16), "set/a/0.jpg")
    save(photo(12, 30), "set/a/1.jpg")
  )");
  const auto second = [&](const Transform& transform) {
    return [=, this] { sample(dataset("set", with(transform)), 1); };
  };
  EXPECT_THAT(second({}), refuses("set/a/1.jpg: it is 12×30 pixels, but the net takes 20×16"));
  EXPECT_THAT(second({.crop = 13}), refuses("it is 12×30 pixels, but the crop is 13×13"));
  EXPECT_THAT(second({.crop = 12, .mean = Tensor::filled({3, 16, 20}, 0)}), refuses("but the mean image is 20×16"));
  EXPECT_NO_THROW(second({.crop = 12})());
}

TEST_F(ImageTransform, StretchesAsPillowOrAsOpenCvDoes) {
  pillow(R"(
    image = save(photo(90, 40), "set/a/0.png")
    keep("pillow", image.resize((20, 50), Image.BILINEAR))
    pixels = np.asarray(image, float)
    for axis, size in enumerate((50, 20)):  # INTER_LINEAR looks at the two pixels nearest to each centre.
        centres = (np.arange(size) + 0.5) * pixels.shape[axis] / size - 0.5
        pixels = np.apply_along_axis(lambda line: np.interp(centres, np.arange(len(line)), line), axis, pixels)
    keep("opencv", pixels[17:33, 2:18] - np.arange(3000).reshape(3, 50, 20).transpose(1, 2, 0)[17:33, 2:18] / 100)
  )");
  Transform transform{.color = Color::rgb, .resize = {Resize::Kind::stretch, 50, 20}};
  EXPECT_TRUE(matches(sample(dataset("set", with(transform)), 0, Phase::train), "pillow", 1));
  transform.resize.antialias = false;
  transform.crop = 16;
  Tensor& mean = transform.mean.emplace(Tensor::filled({3, 50, 20}, 0));
  for (size_t i = 0; i < mean.values.size(); ++i) mean.values[i] = static_cast<float>(i) / 100;
  EXPECT_TRUE(matches(sample(dataset("set", with(transform)), 0), "opencv", 0.001));
}

TEST_F(ImageTransform, AMaskOfAnyKindGivesPillowsNearestPixels) {
  pillow(R"(
    save(photo(37, 29), "./photo.png")
    for mode, classes in ("1", 2), ("L", 256), ("P", 5), ("I;16", 1000), ("RGB", 9), ("LA", 9):
        levels = rng.integers(0, classes, (29, 37))
        mask = Image.fromarray(levels.astype({"1": bool, "I;16": "u2"}.get(mode, "u1")))
        if mode == "P":
            mask.putpalette(rng.integers(0, 256, 15, "u1").tobytes())
        (mask if mask.mode == mode else mask.convert(mode)).save(mode + ".png")
        keep(mode, np.asarray(Image.fromarray(levels.astype("i4")).resize((21, 45), Image.NEAREST)))
    photo(37, 29, "L").save("mask.jpg")
    photo(29, 37, "L").save("turned.png")
  )");
  const auto file = [&](const std::string& name) { return content_of(directory.path() / name); };
  const ImageTransformer images({.resize = {Resize::Kind::stretch, 45, 21}}, {}, read_image_header(file("photo.png")));
  const auto placed = [&](const std::string& name) {
    ImageTransformer::Workspace workspace;
    std::vector<float> values(images.output_shape().elements());
    const auto placement = images.apply(file("photo.png"), values, Phase::test, Random(0), workspace);
    values.resize(images.output_shape().elements(1));
    images.apply_to_mask(placement, file(name), values, Phase::test, Random(0), workspace);
    return values;
  };
  for (const std::string mode : {"1", "L", "P", "I;16", "RGB", "LA"})
    EXPECT_TRUE(matches(placed(mode + ".png"), mode, 0));
  EXPECT_THAT([&] { placed("photo.png"); }, refuses("this has colours"));
  EXPECT_THAT([&] { placed("mask.jpg"); }, refuses("must be a PNG"));
  EXPECT_THAT([&] { placed("turned.png"); }, refuses("it is 29×37 pixels, but its image is 37×29"));
}

}  // namespace
}  // namespace convoy::test
