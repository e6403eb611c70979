#include "storage/folder_lock.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/file.h>

#include <chrono>
#include <filesystem>
#include <optional>
#include <thread>

#include "storage/input_file.h"
#include "support/expect.h"
#include "support/scratch_directory.h"

namespace convoy::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr auto kBrief = 100ms;
constexpr auto kForEver = 100s;

/// What a holder on host "far" writes, as the second attempt of job "j".
constexpr const char* kFarHolder = "1 \"far\" 4711 \"j\" 1 99\n";

Descriptor open_lock(const ScratchDirectory& folder) {
  return Descriptor(::open((folder.path() / ".convoy-lock").c_str(), O_RDWR | O_CLOEXEC));
}

TEST(FolderLock, AdmitsOneJobAtATime) {
  const ScratchDirectory folder;
  FolderLock overtaken(folder.path(), {"a"});
  {
    FolderLock first(folder.path(), {"a"}, kBrief);
    EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
    first.claim();
    EXPECT_THAT([&] { const FolderLock second(folder.path(), {"b"}, kBrief); }, refuses("another job is using"));
    EXPECT_NO_THROW(first.expect_held());
  }
  EXPECT_EQ(read_file(folder.path() / ".convoy-lock", 100), "");
  // What it read of the folder is out of date.
  EXPECT_THAT([&] { overtaken.claim(); }, refuses("another job is using"));
  EXPECT_NO_THROW(FolderLock(folder.path(), {"b"}).claim());
}

TEST(FolderLock, WaitsForAHolderThatIsEnding) {
  const ScratchDirectory folder;
  std::optional<FolderLock> first(std::in_place, folder.path(), Claimant{"a"});
  first->claim();
  const std::jthread ending([&] {
    std::this_thread::sleep_for(kBrief);
    first.reset();
  });
  EXPECT_NO_THROW(FolderLock(folder.path(), {"b"}, kForEver).claim());
}

TEST(FolderLock, PassesOnlyToALaterAttemptWhileItsHolderIsFrozen) {
  const ScratchDirectory folder;
  folder.write(".convoy-lock", kFarHolder);
  const Descriptor frozen = open_lock(folder);
  ASSERT_EQ(::flock(frozen.number(), LOCK_EX), 0);
  for (const Claimant& other : {Claimant{"far"}, Claimant{"a", "k", 2}, Claimant{"a", "j", 1}, Claimant{"a", "j", 0}}) {
    EXPECT_THAT([&] { const FolderLock lock(folder.path(), other, kBrief); }, refuses("process 4711 on far"));
  }
  const FolderLock later(folder.path(), {"a", "j", 2});
  EXPECT_NE(::flock(open_lock(folder).number(), LOCK_EX | LOCK_NB), 0);
}

TEST(FolderLock, TellsASupersededHolderAndOutlastsIt) {
  const ScratchDirectory folder;
  std::optional<FolderLock> first(std::in_place, folder.path(), Claimant{"a", "j", 0});
  first->claim();
  const FolderLock second(folder.path(), {"b", "j", 1});
  EXPECT_THAT([&] { first->expect_held(); }, ThrowsMessage<RunError>(HasSubstr("took over")));
  first.reset();
  EXPECT_NO_THROW(second.expect_held());
}

// Where locks do not reach across hosts, all that one sees of a holder is its file.
TEST(FolderLock, WithoutLocksYieldsToAHolderUntilItFallsSilent) {
  const ScratchDirectory folder;
  const std::filesystem::path file = folder.write(".convoy-lock", kFarHolder);
  {
    const std::jthread pulse([&](const std::stop_token& stop) {
      for (; !stop.stop_requested(); std::this_thread::sleep_for(1ms)) {
        std::filesystem::last_write_time(file, std::filesystem::file_time_type::clock::now());
      }
    });
    EXPECT_THAT([&] { const FolderLock lock(folder.path(), {"a"}, 2s); }, refuses("process 4711 on far"));
  }
  EXPECT_NO_THROW(FolderLock(folder.path(), {"a"}, kBrief).claim());
}

TEST(FolderLock, KeepsTouchingItsFile) {
  const ScratchDirectory folder;
  FolderLock lock(folder.path(), {"a"}, kBrief);
  lock.claim();
  const std::filesystem::path file = folder.path() / ".convoy-lock";
  const auto long_ago = std::filesystem::file_time_type::clock::now() - 1h;
  std::filesystem::last_write_time(file, long_ago);
  const auto deadline = std::chrono::steady_clock::now() + kForEver;
  while (std::filesystem::last_write_time(file) < long_ago + 1min) {
    ASSERT_LT(std::chrono::steady_clock::now(), deadline);
    std::this_thread::sleep_for(1ms);
  }
}

}  // namespace
}  // namespace convoy::test
