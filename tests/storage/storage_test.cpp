#include <sys/stat.h>

#include "storage/atomic_file.h"
#include "storage/checksum.h"
#include "storage/input_file.h"
#include "storage/uri.h"
#include "support/expect.h"
#include "support/file_size_limit.h"
#include "support/files.h"
#include "support/scratch_directory.h"

namespace convoy::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

TEST(Uri, NamesLocalFiles) {
  EXPECT_EQ(path_of("data/a:b.npy"), "data/a:b.npy");
  EXPECT_EQ(path_of("file:///data/x"), "/data/x");
  EXPECT_EQ(path_of("file:/data/x"), "/data/x");
}

TEST(Uri, RefusesWhatItCannotReach) {
  EXPECT_THAT([] { path_of("gs://bucket/key"); }, refuses("gs:// is not supported"));
  EXPECT_THAT([] { path_of("file://data/x"); }, refuses("absolute path"));
  EXPECT_THAT([] { path_of(""); }, refuses("empty"));
}

TEST(InputFile, ReadsAtAnyOffsetWithinTheFile) {
  const ScratchDirectory directory;
  const InputFile file(directory.write("digits", "0123456789"));
  EXPECT_EQ(file.read(7, 3), "789");
  EXPECT_EQ(file.head(100), "0123456789");
  EXPECT_THAT([&] { file.read(8, 3); }, refuses("digits: is cut short"));
  EXPECT_THAT([&] { file.read(1, INT64_MAX); }, refuses("digits: is cut short"));

  std::filesystem::resize_file(file.path(), 5);
  EXPECT_THAT([&] { file.read(3, 4); }, refuses("while it was being read"));
}

TEST(InputFile, SaysWhyItCannotRead) {
  const ScratchDirectory directory;
  ASSERT_EQ(mkfifo((directory.path() / "pipe").c_str(), 0600), 0);
  EXPECT_THAT([&] { read_file(directory.path() / "absent", 9); }, refuses("absent: cannot be read: No such file"));
  EXPECT_THAT([&] { read_file(directory.path(), 9); }, refuses("is a folder"));
  EXPECT_THAT([&] { read_file(directory.path() / "pipe", 9); }, refuses("is a pipe"));
  EXPECT_THAT([&] { read_file(directory.write("long", "0123456789"), 9); }, refuses("the limit for such a file is 9"));
  EXPECT_EQ(read_file(directory.path() / "long", 10), "0123456789");
}

TEST(AtomicFile, ReplacesTheOldContentOnlyOnCommit) {
  const ScratchDirectory directory;
  const auto path = directory.write("file", "old");
  AtomicFile file(path);
  file.append("....");
  file.overwrite(0, "ne");
  file.append("!");
  EXPECT_EQ(content_of(path), "old");
  EXPECT_EQ(destination_of_temporary(*names_in(directory.path()).rbegin()), "file");

  file.commit();
  EXPECT_EQ(content_of(path), "ne..!");
  EXPECT_THAT(names_in(directory.path()), ElementsAre("file"));
}

TEST(AtomicFile, AFailedWriteLeavesTheOldFileAndNothingElse) {
  const ScratchDirectory directory;
  const auto path = directory.write("file", "old");
  const auto write_too_much = [&] {
    const FileSizeLimit limit(1000);
    write_file(path, std::string(2000, 'x'));
  };
  EXPECT_THAT(write_too_much, ThrowsMessage<RunError>(HasSubstr("file: cannot be written")));
  EXPECT_EQ(content_of(path), "old");
  EXPECT_THAT(names_in(directory.path()), ElementsAre("file"));
}

TEST(AtomicFile, KnowsOnlyItsOwnTemporaries) {
  for (const char* name : {"a.json", "a.json.tmp", "a.json.convoy-0123456", "a.json.convoy-mybackup"}) {
    EXPECT_EQ(destination_of_temporary(name), std::nullopt) << name;
  }
}

TEST(Probe, TriesToWriteAndLeavesNothing) {
  const ScratchDirectory directory;
  probe_writable(directory.path() / "not/yet/there");
  const auto probe_full_disk = [&] {
    const FileSizeLimit limit(0);
    probe_writable(directory.path());
  };
  EXPECT_THAT(probe_full_disk, refuses("cannot be written to"));
  EXPECT_THAT(names_in(directory.path()), IsEmpty());
  EXPECT_THAT([&] { probe_writable(directory.write("file", "") / "run"); }, refuses("file is not a folder"));
}

TEST(Checksum, IsXxh3HoweverTheBytesArrive) {
  EXPECT_EQ(Checksum().hex(), "2d06800538d394c2");
  Checksum sum;
  sum.add("a");
  sum.add("bc");
  EXPECT_EQ(sum.hex(), "78af5f94892f3950");  // printf abc | xxhsum -H3
}

}  // namespace
}  // namespace convoy::test
