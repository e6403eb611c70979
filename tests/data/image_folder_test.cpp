#include "data/image_fixture.h"

namespace convoy::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

struct ImageFolder : ImageFixture {
  void SetUp() override {
    pillow(R"(
    for name in "dog/b.JPEG", "dog/a/z.png", "dog/no ending", "cat/2.png", "cat/10.png", "Zebra/é.jpg", "loose.png":
        save(photo(6, 5), "set/" + name, format="PNG")
    )");
  }

  void copy(const std::string& name) const {
    std::filesystem::copy(set, at(name), std::filesystem::copy_options::recursive);
  }
  std::filesystem::path at(const std::string& name) const { return directory.path() / name; }

  const std::filesystem::path set = at("set");
};

TEST_F(ImageFolder, NumbersClassesAndImagesByName) {
  for (const char* litter : {".DS_Store", "cat/._2.png", "cat/Thumbs.db", ".git/a.png", "__MACOSX/cat/2.png"}) {
    directory.write(set / litter, "litter");
  }
  directory.write("set/dog/notes.txt", "good dogs");
  std::filesystem::create_directory(set / "cow");

  const Dataset data = dataset("set");
  EXPECT_THAT(data.source().columns()[1].classes, ElementsAre("Zebra", "cat", "cow", "dog"));
  Reader reader(data);
  std::vector<std::string> rows;
  rows.reserve(data.rows());
  for (int64_t row = 0; row < data.rows(); ++row) {
    rows.push_back(
        fmt::format("{} {}", data.source().locate(row, 0).substr(set.string().size()), reader.read_stored(row)[1][0]));
  }
  EXPECT_THAT(rows, ElementsAre("/Zebra/é.jpg 0", "/cat/10.png 1", "/cat/2.png 1", "/dog/b.JPEG 3", "/dog/no ending 3",
                                "/dog/a/z.png 3"));
  EXPECT_THAT(lines, Contains(HasSubstr("passed over 2 file(s)")));
  EXPECT_THAT(lines, Contains(HasSubstr("1 class(es) have no images, such as \"cow\"")));
}

TEST_F(ImageFolder, TheFingerprintFollowsContentAndLabelsButNotPaths) {
  for (const char* name : {"moved", "relabelled", "edited"}) copy(name);
  std::filesystem::rename(at("relabelled/cat/2.png"), at("relabelled/dog/2.png"));
  directory.write("edited/cat/2.png", content_of(set / "loose.png"));
  const std::string fingerprint = dataset("set").fingerprint();
  EXPECT_EQ(dataset("moved").fingerprint(), fingerprint);
  EXPECT_NE(dataset("relabelled").fingerprint(), fingerprint);
  EXPECT_NE(dataset("edited").fingerprint(), fingerprint);
}

TEST_F(ImageFolder, WithoutATaskTrainingAndValidationMustHaveTheSameClasses) {
  copy("fewer");
  std::filesystem::remove_all(at("fewer/cat"));
  EXPECT_THAT([&] { expect_same_classes(dataset("set"), dataset("fewer")); }, refuses("have different classes"));
  EXPECT_THAT([&] { expect_same_classes(dataset("fewer"), dataset("set")); }, refuses("have different classes"));
  std::filesystem::create_directory(at("fewer/cat"));
  EXPECT_NO_THROW(expect_same_classes(dataset("set"), dataset("fewer")));
}

TEST_F(ImageFolder, NamesWhatItCannotTake) {
  EXPECT_THAT([&] { dataset("set/cat"); }, refuses("put each image in a subfolder named for its class"));
  EXPECT_THAT([&] { dataset("set/loose.png"); }, refuses("is one image"));

  const Dataset data = dataset("set");
  directory.write("set/cat/10.png", "");
  EXPECT_THAT([&] { sample(data, 1); }, refuses("set/cat/10.png: it is empty"));
  std::filesystem::remove(set / "cat/2.png");
  EXPECT_THAT([&] { sample(data, 2); }, refuses("set/cat/2.png: cannot be read: No such file"));

  for (int i = 0; i < 8; ++i) std::filesystem::create_directory(set / fmt::format("more{}", i));
  EXPECT_THAT([&] { dataset("set"); }, refuses("the data have 11 classes"));
  std::filesystem::create_directory_symlink(".", set / "dog/loop");
  EXPECT_THAT([&] { dataset("set"); }, refuses("nest more than 16 deep"));
}

}  // namespace
}  // namespace convoy::test
