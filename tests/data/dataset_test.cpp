#include "data/net_fixture.h"
#include "data/scan.h"

namespace convoy::test {
namespace {

using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsEmpty;

struct Datasets : NetFixture {
  Datasets() {
    python(R"(
    x, y = rng.integers(0, 256, (30, 4, 6), "u1"), np.arange(30) % 10
    arrays = {"x": x, "y": y, "short": y[1:], "none": y[:0], "a,b": x, "volumes": x.reshape(30, 2, 3, 4)}
    for name, array in arrays.items():
        np.save(name, array)
    )");
  }

  Shape sample_for(const Net& net, std::string_view names = "x.npy,y.npy") {
    return dataset(names, net).inputs().at(0).shape;
  }

  static Net fixing(const Shape& shape, const Transform& transform = {}) {
    Net net = classifier();
    net.feeds[0].columns[0].shape = shape;
    net.feeds[0].transform = transform;
    return net;
  }
};

TEST_F(Datasets, TakesSamplesAsTheyAreWhereTheNetCan) {
  const Dataset data = dataset("x.npy,y.npy");
  EXPECT_EQ(data.rows(), 30);
  EXPECT_EQ(data.input_shapes(7), (ShapeMap{{"data", {7, 4, 6}}, {"label", {7}}}));
  EXPECT_EQ(data.default_shuffle(), Shuffle::global);
  EXPECT_EQ(sample_for(classifier(-1), "volumes.npy,y.npy"), (Shape{2, 3, 4}));
  EXPECT_THAT(lines, IsEmpty());
}

TEST_F(Datasets, AddsAChannelAxisWhereTheNetNeedsOneAndSaysSo) {
  EXPECT_EQ(sample_for(classifier(2)), (Shape{1, 4, 6}));
  EXPECT_THAT(lines, ElementsAre("input \"data\" reads samples of shape [4, 6] as [1, 4, 6]"));
  EXPECT_EQ(sample_for(classifier(-1)), (Shape{1, 4, 6}));
  EXPECT_EQ(sample_for(classifier(1)), (Shape{4, 6}));
  EXPECT_EQ(sample_for(classifier(3), "volumes.npy,y.npy"), (Shape{1, 2, 3, 4}));

  Net cropping = classifier();
  cropping.feeds[0].transform.crop = 3;
  EXPECT_EQ(sample_for(cropping), (Shape{1, 3, 3}));
}

TEST_F(Datasets, WarnsOfChannelsThatLookLast) {
  python(R"(
    np.save("keras", np.zeros((30, 8, 8, 3)))
  )");
  EXPECT_EQ(sample_for(classifier(2), "keras.npy,y.npy"), (Shape{8, 8, 3}));
  EXPECT_THAT(lines, ElementsAre(HasSubstr("[8, 8, 3], whose channels look last")));
}

TEST_F(Datasets, ChecksShapesThatTheNetFixes) {
  EXPECT_EQ(sample_for(fixing({1, 4, 6})), (Shape{1, 4, 6}));
  EXPECT_EQ(sample_for(fixing({24})), Shape{24});
  EXPECT_EQ(sample_for(fixing({1, 3, 3}, {.crop = 3})), (Shape{1, 3, 3}));
  EXPECT_THAT([&] { sample_for(fixing({1, 6, 4})); },
              refuses("input \"data\" takes samples of shape [1, 6, 4], but the data's have shape [4, 6]"));
  EXPECT_THAT([&] { sample_for(fixing({4, 2, 3}), "volumes.npy,y.npy"); }, refuses("channels must come first"));
}

TEST_F(Datasets, SeveralFeedsAreReadInStep) {
  Net net = classifier();
  net.feeds = {
      {.columns = {{"data"}}, .source = uris("a") + ",b.npy"},
      {.origin = {"labels", "net.prototxt:5"}, .columns = {{"label"}}, .source = uris("y.npy"), .shuffle = false}};
  EXPECT_EQ(dataset("", net).fingerprint(), dataset("x.npy,y.npy", net).fingerprint());
  EXPECT_EQ(dataset("", net).default_shuffle(), Shuffle::none);

  net.feeds[1].source = uris("short.npy");
  EXPECT_THAT([&] { dataset("", net); }, refuses("short.npy has 29 samples, but"));
  net.feeds[1].source = "";
  EXPECT_THAT([&] { dataset("", net); }, refuses("net.prototxt:5: layer \"labels\": the net does not say where"));
  EXPECT_THAT([&] { dataset("x.npy,y.npy,y.npy"); }, refuses("lists 3 sources"));
  EXPECT_THAT([&] { dataset("none.npy,none.npy"); }, refuses("has no samples"));
}

TEST_F(Datasets, TheFingerprintSeesValuesButNotPathsOrFormats) {
  python(R"(
    import h5py
    x, y = np.load("x.npy"), np.load("y.npy")
    with h5py.File("same.h5", "w") as file:
        file["data"], file["label"] = x.astype("f4"), y
    x[17, 2, 3] ^= 1
    np.save("retouched", x)
    long = np.zeros((100_000, 1), "u1")
    np.save("long", long)
    long[-1] = 1
    np.save("long-retouched", long)
  )");
  const auto fingerprint = [&](std::string_view names) { return dataset(names).fingerprint(); };
  EXPECT_EQ(fingerprint("same.h5"), fingerprint("x.npy,y.npy"));
  EXPECT_EQ(fingerprint("same.h5,same.h5"), fingerprint("x.npy,y.npy"));
  EXPECT_NE(fingerprint("retouched.npy,y.npy"), fingerprint("x.npy,y.npy"));
  EXPECT_NE(fingerprint("long.npy,long-retouched.npy"), fingerprint("long.npy,long.npy"));
}

TEST_F(Datasets, AScanNamesBadLabelsAndValues) {
  python(R"(
    x, y = np.load("x.npy").astype("f4"), np.load("y.npy").astype("f4")
    np.save("from-one", y + 1)
    np.save("negative", -1 - y)
    y[[3, 4, 5, 6]] = 10, 2.5, 255, np.nan
    np.save("stray", y)
    x[29, 1, 1] = np.inf
    np.save("infinite", x)
    np.save("long", np.vstack([np.zeros((199_999, 1)), 77]))
  )");
  const auto problems = [&](std::string_view names) { return scan(dataset(names)).problems; };
  EXPECT_THAT(problems("x.npy,y.npy"), IsEmpty());
  EXPECT_THAT(problems("x.npy,stray.npy"),
              ElementsAre(EndsWith("stray.npy: row 3: label 10 is not valid: net.prototxt:9: layer \"loss\" takes "
                                   "whole numbers from 0 to 9, and ignores 255"),
                          HasSubstr("row 4: label 2.5"), HasSubstr("row 6: label nan")));
  EXPECT_THAT(problems("x.npy,from-one.npy"),
              testing::AllOf(testing::SizeIs(3), testing::Each(HasSubstr("look 1-based"))));
  EXPECT_THAT(problems("x.npy,negative.npy").at(5), HasSubstr("25 more of the 30 samples"));
  EXPECT_THAT(problems("infinite.npy,y.npy"), ElementsAre(EndsWith("infinite.npy: row 29: holds the value inf")));

  const Scan bounded = scan(dataset("long.npy,long.npy"));
  EXPECT_EQ(bounded.rows, 100'000);
  EXPECT_THAT(bounded.problems, ElementsAre(HasSubstr("row 199999: label 77")));
}

}  // namespace
}  // namespace convoy::test
