#include "checkpoint/store.h"

#include <vector>

#include "support/expect.h"
#include "support/file_size_limit.h"
#include "support/files.h"
#include "support/scratch_directory.h"

namespace convoy::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;

struct Store : testing::Test {
  static TensorMap state_at(int64_t step) { return {{"w", Tensor::filled({1000}, static_cast<float>(step))}}; }

  void save(std::initializer_list<int64_t> steps) const {
    for (const int64_t step : steps)
      store.save(step, TensorStream::of(state_at(step)), {{"step", std::to_string(step)}});
  }

  /// The step to resume from, or -1.
  int64_t newest() {
    lines.clear();
    const auto checkpoint = store.newest([&](const std::string& line) { lines.push_back(line); });
    if (!checkpoint) return -1;
    EXPECT_EQ(checkpoint->file.read_all(), state_at(checkpoint->step));
    EXPECT_EQ(checkpoint->file.metadata(), (Metadata{{"step", std::to_string(checkpoint->step)}}));
    return checkpoint->step;
  }

  fs::path file(int step, const char* extension) const {
    return folder / fmt::format("step-{:09}.{}", step, extension);
  }

  void edit(const fs::path& path, const std::string& from, const std::string& to) const {
    std::string content = content_of(path);
    directory.write(path, content.replace(content.rfind(from), from.size(), to));
  }

  const ScratchDirectory directory;
  const fs::path folder = directory.path() / "checkpoints";
  const CheckpointStore store{directory.path(), 2};
  std::vector<std::string> lines;
};

TEST_F(Store, StartsEmptyAndLookingCreatesNothing) {
  EXPECT_EQ(newest(), -1);
  EXPECT_THAT(names_in(directory.path()), IsEmpty());
}

TEST_F(Store, KeepsTheLastFew) {
  save({9, 999'999'999, 1'000'000'000});
  EXPECT_EQ(newest(), 1'000'000'000);
  EXPECT_THAT(lines, IsEmpty());
  EXPECT_EQ(store.open(999'999'999).file.read_all(), state_at(999'999'999));
  EXPECT_EQ(names_in(folder).size(), 4U);
}

TEST_F(Store, FallsBackPastEveryKindOfDamage) {
  const std::vector<std::pair<std::string, std::function<void()>>> harms{
      {"never committed", [&] { fs::remove(file(2, "json")); }},
      {"not JSON", [&] { fs::resize_file(file(2, "json"), 10); }},
      {"is missing", [&] { fs::remove(file(2, "safetensors")); }},
      {"cut short", [&] { fs::resize_file(file(2, "safetensors"), 2000); }},
      {"not a safetensors file", [&] { fs::resize_file(file(2, "safetensors"), 0); }},
      {"\"w\" does not match its checksum", [&] { edit(file(2, "safetensors"), "\x40", "\x41"); }},
      {"not the file that was committed",
       [&] { directory.write(file(2, "safetensors"), content_of(file(1, "safetensors"))); }},
  };
  for (const auto& [cause, harm] : harms) {
    save({1, 2});
    ASSERT_EQ(newest(), 2);
    harm();
    EXPECT_EQ(newest(), 1) << cause;
    EXPECT_THAT(lines, ElementsAre(testing::AllOf(HasSubstr("step 2"), HasSubstr(cause))));
  }
}

TEST_F(Store, ABrokenCheckpointDoesNotDisplaceAWholeOne) {
  save({1, 2});
  fs::resize_file(file(2, "safetensors"), 2000);
  save({3});
  EXPECT_EQ(store.open(1).file.read_all(), state_at(1));
  save({4});
  EXPECT_EQ(names_in(folder).size(), 4U);
}

TEST_F(Store, AFailedSaveLosesNothing) {
  save({1, 2});
  const auto before = names_in(folder);
  const auto save_to_full_disk = [&] {
    const FileSizeLimit limit(2000);
    save({3});
  };
  EXPECT_THROW(save_to_full_disk(), RunError);
  EXPECT_EQ(names_in(folder), before);
  EXPECT_EQ(newest(), 2);
}

TEST_F(Store, LeavesALaterReleasesFilesAlone) {
  const auto expect_refusal = [&] {
    const auto before = names_in(folder);
    const std::string tensors = content_of(file(1, "safetensors"));
    EXPECT_THAT([&] { newest(); }, refuses("format version 2"));
    for (const int step : {1, 3}) EXPECT_THAT([&] { save({step}); }, refuses("format version 2"));
    EXPECT_EQ(names_in(folder), before);
    EXPECT_EQ(content_of(file(1, "safetensors")), tensors);
  };
  save({1, 2});
  edit(file(1, "json"), "\"version\":1", "\"version\":2");
  expect_refusal();

  fs::remove(file(1, "json"));
  edit(file(1, "safetensors"), R"("convoy.version":"1")", R"("convoy.version":"2")");
  expect_refusal();
}

TEST_F(Store, RemovesItsOwnLeftoversAndNoOtherFile) {
  const std::vector<std::string> others{"best.safetensors", "notes.txt", "notes.txt.convoy-0123abcd", "step-1.json",
                                        "step-000000001.safetensors.bak"};
  for (const std::string& name : others) directory.write(folder / name, "mine");
  directory.write(folder / "step-000000001.safetensors.convoy-0123abcd", "of a killed run");
  save({1, 2, 3, 4});
  EXPECT_THAT(names_in(folder), IsSupersetOf(others));
  EXPECT_EQ(names_in(folder).size(), others.size() + 4);
}

}  // namespace
}  // namespace convoy::test
