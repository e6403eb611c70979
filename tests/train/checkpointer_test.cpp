#include <gmock/gmock.h>

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "checkpoint/store.h"
#include "support/scratch_directory.h"
#include "train/state.h"
#include "train/trainer.h"

namespace convoy::test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::Not;

struct Trained {
  int64_t memory_bytes = 0;
  int64_t state_bytes = 0;
  std::vector<std::string> notices;
  std::vector<TensorMap> checkpoints;
};

Trained train_within(int64_t memory_bytes) {
  constexpr int kSteps = 3;
  const ScratchDirectory out;
  Trained trained;
  Solo alone;
  const Context context = {alone,
                           {.memory = {memory_bytes, 1, "this host"}, .hosts = {"here"}},
                           [&](const std::string& notice) { trained.notices.push_back(notice); }};
  convoy::Setup setup({.net = "lenet",
                       .data = "examples/fashion-mnist/data/t10k-images-idx3-ubyte.gz",
                       .out = out.path(),
                       .overrides = {"max_iter=3", "snapshot=1"},
                       .batch = 2},
                      context);
  trained.memory_bytes = setup.engine.memory_bytes();
  trained.state_bytes = state_bytes(setup.engine);
  train(setup, {[] {}, [](int64_t, double) {}, [](int64_t, const Evaluation&) {}});
  trained.checkpoints.reserve(kSteps);
  for (int step = 1; step <= kSteps; ++step) {
    trained.checkpoints.push_back(CheckpointStore(out.path()).open(step).file.read_all());
  }
  return trained;
}

TEST(Checkpointer, SavesTheSameWithoutMemoryForACopy) {
  const Trained ample = train_within(int64_t{1} << 40);
  const Trained tight = train_within(ample.memory_bytes - 1);
  EXPECT_THAT(ample.notices, Not(Contains(HasSubstr("waits for each checkpoint"))));
  EXPECT_THAT(tight.notices, Contains(HasSubstr("waits for each checkpoint")));
  EXPECT_EQ(ample.memory_bytes - tight.memory_bytes, ample.state_bytes);
  EXPECT_TRUE(ample.checkpoints == tight.checkpoints);
  EXPECT_FALSE(ample.checkpoints[0] == ample.checkpoints[1]);
}

}  // namespace
}  // namespace convoy::test
