#include <atomic>
#include <chrono>
#include <thread>

#include "storage/staging/block_cache.h"
#include "storage/staging/read_ahead.h"
#include "storage/staging/stage.h"
#include "support/expect.h"
#include "support/file_size_limit.h"
#include "support/scratch_directory.h"

namespace convoy::test {
namespace {

namespace fs = std::filesystem;
using staging::BlockCache;

constexpr int64_t kBytes = 64 << 10;

class Cache : public testing::Test {
 protected:
  BlockCache open(int64_t blocks) const { return {folder_, blocks * kBytes}; }

  /// A block is filled with the first letter of its name.
  bool fill(BlockCache& cache, const std::string& name) {
    return cache.fill({name, kBytes}, BlockCache::IfBusy::wait, [&](std::span<char> bytes) {
      ++fetches_;
      std::ranges::fill(bytes, name[0]);
    });
  }

  static std::string letters_in(const BlockCache& cache) {
    std::string letters;
    for (const char* name : {"a", "b", "c", "d", "e"}) {
      if (char letter = 0; cache.read({name, kBytes}, kBytes - 1, {&letter, 1})) letters += letter;
    }
    return letters;
  }

  void age(const char* name, int hours) const {
    fs::last_write_time(folder_ / name, fs::file_time_type::clock::now() - std::chrono::hours(hours));
  }

  ScratchDirectory scratch_;
  fs::path folder_ = scratch_.path() / "cache";
  std::atomic<int> fetches_ = 0;
};

TEST_F(Cache, FetchesEachBlockOnceForAllReaders) {
  std::vector<std::jthread> readers(8);
  for (std::jthread& reader : readers) {
    reader = std::jthread([this] {
      BlockCache own = open(5);
      for (const char* name : {"a", "b", "c", "d", "e"}) EXPECT_TRUE(fill(own, name));
      EXPECT_EQ(letters_in(own), "abcde");
    });
  }
  readers.clear();
  EXPECT_EQ(fetches_, 5);
}

TEST_F(Cache, EvictsTheOldestButNothingInUse) {
  BlockCache earlier = open(4);
  for (const char* name : {"a", "b", "c", "d"}) fill(earlier, name);
  EXPECT_FALSE(fill(earlier, "e"));
  EXPECT_EQ(fetches_, 4);
  age("a", 4);
  age("b", 1);
  age("c", 3);
  age("d", 2);

  BlockCache later = open(4);
  EXPECT_TRUE(later.has({"a", kBytes}));
  EXPECT_TRUE(fill(later, "e"));
  EXPECT_EQ(letters_in(later), "abe");
}

TEST_F(Cache, NeverGivesPartOfABlock) {
  BlockCache cache = open(5);
  const auto fail = [](std::span<char> /*bytes*/) { throw RunError("lost"); };
  EXPECT_THROW(cache.fill({"a", kBytes}, BlockCache::IfBusy::wait, fail), RunError);
  fill(cache, "b");
  fs::resize_file(folder_ / "b", 10);
  char letter = 0;
  EXPECT_FALSE(cache.read({"b", kBytes}, 0, {&letter, 1}));
  EXPECT_EQ(letters_in(cache), "");
  EXPECT_TRUE(fill(cache, "a") && fill(cache, "b"));
  EXPECT_EQ(letters_in(cache), "ab");

  const FileSizeLimit full_disk(kBytes / 2);
  EXPECT_FALSE(fill(cache, "c"));
  EXPECT_EQ(letters_in(cache), "ab");
}

TEST_F(Cache, RefusesAFolderThatOthersCanReach) {
  open(1);
  fs::create_directory_symlink(folder_, scratch_.path() / "link");
  EXPECT_THAT([&] { BlockCache(scratch_.path() / "link", 1); }, refuses("cannot be used"));
  fs::permissions(folder_, fs::perms::group_exec, fs::perm_options::add);
  EXPECT_THAT([&] { open(1); }, refuses("closed to all others"));
}

TEST(Stage, ReadsSizes) {
  EXPECT_EQ(staging::parse_size("1000"), 1000);
  EXPECT_EQ(staging::parse_size("500m"), 500 << 20);
  EXPECT_EQ(staging::parse_size("1.5 GiB"), 3 << 29);
  for (const char* text : {"G", "-1G", "nan", "1,5G", "10%", "1e30"}) {
    EXPECT_THAT([&] { staging::parse_size(text); }, refuses("is not a size"));
  }
}

TEST(ReadAhead, FetchesMuchInOrderAndLittleAtRandom) {
  constexpr int64_t kSize = 32 << 20;
  int64_t fetches = 0;
  int64_t fetched = 0;
  const auto byte_at = [](int64_t offset) { return static_cast<char>(offset % 251); };
  const staging::Origin origin{kSize, "test", [&](int64_t offset, std::span<char> bytes) {
                                 ++fetches;
                                 fetched += std::ssize(bytes);
                                 for (char& byte : bytes) byte = byte_at(offset++);
                               }};
  const auto read = [&](int64_t offset) {
    std::array<char, 1000> bytes{};
    staging::read_ahead(origin, offset, bytes);
    EXPECT_TRUE(bytes.front() == byte_at(offset) && bytes.back() == byte_at(offset + 999)) << offset;
  };
  for (int64_t offset = 0; offset + 1000 <= kSize; offset += 1500) read(offset);
  EXPECT_LT(fetches, 16);
  fetched = 0;
  for (int64_t i = 0; i < 100; ++i) read(i * 7'654'321 % (kSize - 1000));
  EXPECT_LE(fetched, 100 << 14);
}

}  // namespace
}  // namespace convoy::test
