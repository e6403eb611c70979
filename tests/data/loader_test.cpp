#include "data/loader.h"

#include <set>

#include "data/net_fixture.h"

namespace convoy::test {
namespace {

using Values = std::vector<float>;

/// Row r holds 100 r + (0 to 15), and the label r % 10.
struct Loading : NetFixture {
  static constexpr int64_t kRows = 23;

  Loading() {
    python(R"(
    import h5py
    rows = np.arange(23)
    x = 100 * rows.reshape(23, 1, 1, 1) + np.arange(16).reshape(4, 4)
    with h5py.File("rows.h5", "w") as file:
        file.create_dataset("data", data=x, compression="gzip")
        file["label"] = rows % 10
    np.save("bad", np.where(rows == 13, 99, 0))
    )");
  }

  Dataset augmented() {
    Net net = classifier();
    net.feeds[0].transform = {.crop = 2, .mirror = true};
    return dataset("rows.h5", net);
  }

  /// The images that all ranks get, in the order of their positions. Checks that each comes with its label.
  static Values images_of_job(const Dataset& data, LoaderOptions options) {
    std::vector<std::unique_ptr<Loader>> loaders;
    for (options.rank = 0; options.rank < options.ranks; ++options.rank)
      loaders.push_back(std::make_unique<Loader>(data, options));
    const int64_t size = data.inputs()[0].shape.elements();
    Values images;
    for (int64_t position = options.positions.begin; position < options.positions.end;) {
      for (const auto& loader : loaders) {
        const Batch* batch = loader->next();
        if (batch == nullptr) throw std::logic_error("a rank ended early");
        EXPECT_EQ(batch->positions.begin, position);
        EXPECT_EQ(std::ssize(batch->inputs[1]), batch->positions.size());
        for (int64_t i = 0; i < batch->positions.size(); ++i) {
          EXPECT_EQ(batch->inputs[1][i], static_cast<int>(batch->inputs[0][i * size]) / 100 % 10);
        }
        images.insert(images.end(), batch->inputs[0].begin(), batch->inputs[0].end());
        position = batch->positions.end;
      }
    }
    for (const auto& loader : loaders) EXPECT_EQ(loader->next(), nullptr);
    return images;
  }
};

TEST_F(Loading, FollowsTheSamplerAcrossEpochs) {
  const Dataset data = dataset("rows.h5");
  for (const Shuffle shuffle : {Shuffle::global, Shuffle::shard, Shuffle::none}) {
    const Values images =
        images_of_job(data, {.shuffle = shuffle, .positions = {0, 70}, .seed = 5, .global_batch = 7, .ranks = 2});
    const Sampler sampler(kRows, shuffle, 5, 7, 2);
    ASSERT_EQ(images.size(), 70U * 16);
    for (int64_t i = 0; i < std::ssize(images); ++i) ASSERT_EQ(images[i], 100 * sampler.row_at(i / 16) + i % 16);
  }
}

TEST_F(Loading, RanksThreadsAndResumingChangeNeitherOrderNorAugmentation) {
  const Dataset data = augmented();
  const Values alone = images_of_job(data, {.positions = {0, 700}, .global_batch = 7});
  EXPECT_EQ(images_of_job(data, {.positions = {0, 700}, .global_batch = 7, .ranks = 3, .threads = 4}), alone);
  EXPECT_EQ(images_of_job(data, {.positions = {0, 700}, .global_batch = 7, .ranks = 9}), alone);
  EXPECT_EQ(images_of_job(data, {.positions = {35, 700}, .global_batch = 7, .ranks = 2}),
            Values(alone.begin() + 140, alone.end()));
}

TEST_F(Loading, ARowIsAugmentedAnewInEachEpochAndForEachSeed) {
  const Dataset data = augmented();
  const auto epoch = [&](int64_t number, uint64_t seed) {
    return images_of_job(data,
                         {.shuffle = Shuffle::none, .positions = {number * kRows, (number + 1) * kRows}, .seed = seed});
  };
  EXPECT_NE(epoch(0, 0), epoch(1, 0));
  EXPECT_NE(epoch(0, 0), epoch(0, 1));
}

TEST_F(Loading, EvaluationCountsEachRowOnceEvenIfRanksGetNothing) {
  const Dataset data = dataset("rows.h5");
  for (const int64_t rows : {int64_t{0}, int64_t{1}, int64_t{21}, kRows}) {
    const Values images = images_of_job(
        data, {.phase = Phase::test, .shuffle = Shuffle::none, .positions = {0, rows}, .global_batch = 10, .ranks = 4});
    ASSERT_EQ(std::ssize(images), rows * 16);
    for (int64_t row = 0; row < rows; ++row) EXPECT_EQ(images[row * 16], 100 * row);
  }
}

TEST_F(Loading, AnErrorArrivesWithItsBatchAndNotBefore) {
  const Dataset data = dataset("rows.h5,bad.npy");
  Loader loader(data, {.shuffle = Shuffle::none, .global_batch = 4, .threads = 3});
  for (int64_t batch = 0; batch < 3; ++batch) EXPECT_EQ(loader.next()->positions.begin, 4 * batch);
  EXPECT_THAT([&] { loader.next(); }, refuses("bad.npy: row 13: label 99"));
}

TEST_F(Loading, ReusesAsManyBuffersAsItAnnounces) {
  const Dataset data = dataset("rows.h5");
  const LoaderOptions options{.global_batch = 100, .threads = 2};
  Loader loader(data, options);
  std::set<const float*> buffers;
  for (int i = 0; i < 50; ++i) buffers.insert(loader.next()->inputs[0].data());
  const int64_t bytes = std::ssize(buffers) * 100 * 17 * 4;
  EXPECT_THAT(Loader::memory_bytes(data, options), testing::AllOf(testing::Ge(bytes), testing::Lt(bytes + 1000)));
}

}  // namespace
}  // namespace convoy::test
