#include "data/sample_fixture.h"

namespace convoy::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

using ImageList = SampleFixture;

TEST_F(ImageList, GivesTheSameSamplesHoweverItWasSaved) {
  with_samples(R"(
    import csv
    paths = [f"my photos/é, no. {row}.JPG" for row in range(12)]
    for row, (path, image) in enumerate(zip(paths, images)):
        put(path, image)
        put(f"bare/{row} x", image)
    plain = "".join(f"{path} {label}\n" for path, label in zip(paths, labels))
    put("plain", plain)
    put("windows", "\ufeff" + plain.replace("/", "\\").replace("\n", " \r\n\r\n"))
    put("mac", "# made by hand\r" + plain.replace("\n", "\r").strip())
    put("wide", plain.encode("utf-16"))
    put("tabs", plain.replace(".JPG ", ".JPG\t"))
    put("commas", plain.replace(".JPG ", ".JPG,"))
    put("headed", "file label\n" + plain)
    put("lists/below", plain)
    put("endless", "".join(f"bare/{row} x {label}\n" for row, label in enumerate(labels)))
    put("named", "".join(f"{path} {name}\n" for path, name in zip(paths, names)))
    def table(name, rows, **dialect):
        with open(name, "w", newline="") as file:
            csv.writer(file, **dialect).writerows(rows)
    table("quoted.csv", zip(paths, labels), quoting=csv.QUOTE_ALL)
    table("pandas.csv", [("", "Label", "file", "note"), *zip(range(12), names, paths, ['a "b",\nc'] * 12)])
    table("excel.csv", [("Birds", "", ""), ("", "", ""), ("file", "species", ""), *zip(paths, names, [""] * 12)], delimiter=";")
    table("two.csv", [("file", "coarse", "fine"), *zip(paths, ["a"] * 12, labels)])
  )");
  for (const char* name : {"plain", "windows", "mac", "wide", "tabs", "commas", "headed", "lists/below", "endless",
                           "quoted.csv", "two.csv#file+fine"}) {
    expect_samples(name);
  }
  for (const char* name : {"named", "pandas.csv", "excel.csv"}) expect_samples(name, animals);
  EXPECT_EQ(open("windows")->id(2), "my photos/é, no. 2.JPG");
  EXPECT_THAT(lines, Contains(HasSubstr("passed over 1 line(s) above the first sample")));
  EXPECT_THAT(opening("two.csv"), refuses("name the one column to use"));
  EXPECT_THAT(opening("two.csv#file+finer"), refuses("has no column \"finer\""));

  directory.write("rooted", "3.png 1\n");
  EXPECT_EQ(image(*open("rooted", {"data"}, {.root = "files/"}), 0), file(3));
}

TEST_F(ImageList, TellsTagsNumbersAndMasksApart) {
  with_samples("");
  const auto labelled = [&](const std::string& text) {
    directory.write("files/list", text);
    return open("files/list");
  };
  for (const char* text :
       {"0.png b,a\n1.png c\n2.png\n", "0.png\tb\ta\n1.png\tc\n2.png\t\n", "file,tags\n0.png,b a\n1.png,c\n2.png,\n",
        "file,label\n0.png,\"['b', 'a']\"\n1.png,['c']\n2.png,[]\n",
        "f,a,b,c\n0.png,1,1,0\n1.png,0,0,1\n2.png,0,0,0"}) {
    SCOPED_TRACE(text);
    const auto source = labelled(text);
    EXPECT_TRUE(source->columns()[1].holds_tags);
    EXPECT_THAT(source->columns()[1].classes, ElementsAre("a", "b", "c"));
    EXPECT_THAT(label(*source, 0), ElementsAre(1, 1, 0));
    EXPECT_THAT(label(*source, 1), ElementsAre(0, 0, 1));
    EXPECT_THAT(label(*source, 2), ElementsAre(0, 0, 0));
  }
  for (const char* text :
       {"0.png 0.5 -2e1\n", "0.png,0.5,-20\n", "file;x;y\n0.png;0,5;-20\n", "id,file,x,y\n7,0.png,.5,-20\n"}) {
    EXPECT_THAT(label(*labelled(text), 0), ElementsAre(0.5, -20)) << text;
  }
  EXPECT_THAT(labelled("0.png 3 7\n1.png 7\n")->columns()[1].classes, ElementsAre("3", "7"));
  EXPECT_THAT(lines, Contains(HasSubstr("list:1: the label has several parts")));

  EXPECT_THAT(labelled("0.png cat\n1.png Cat\n")->columns()[1].classes, ElementsAre("Cat", "cat"));
  EXPECT_THAT(lines, Contains(HasSubstr("differs from another class only in its case")));
  EXPECT_EQ(labelled("file,label\nlost,1\n0.png,2\n")->rows(), 2);
  EXPECT_THAT([&] { labelled("file,x,y\n\n-,m,m\n0.png,1,2\n"); }, refuses("list:3: the label \"m\\tm\" is not"));

  const auto masked = labelled("0.png 5.png\n1.png 6.png\n");
  EXPECT_TRUE(masked->columns()[1].holds_masks);
  EXPECT_EQ(image(*masked, 1, 1), file(6));

  EXPECT_THAT([&] { labelled("0.png 1\n\n1.png\n"); }, refuses("list:3: the label is missing"));
  EXPECT_THAT([&] { labelled("0.png a\n1.png\n"); }, refuses("list:2: the label is missing"));
  EXPECT_THAT([&] { labelled("0.png 1.5\n1.png n/a\n"); }, refuses("list:2: the label \"n/a\" is not made of numbers"));
  EXPECT_THAT([&] { labelled("0.png 1.5 2\n1.png 3\n"); }, refuses("list:2: the label does not have 2 number(s)"));
  EXPECT_THAT([&] { labelled("file,label\n0.png,a,b\n"); }, refuses("list:2: it has 3 fields"));
  EXPECT_THAT([&] { labelled("file,label\n0.png,\"a\n"); }, refuses("list:2: a quotation mark is not closed"));
  EXPECT_THAT([&] { labelled("lost.png 1\n"); }, refuses("there is no file \"lost.png\""));
  EXPECT_THAT([&] { labelled("0.png " + std::string(1 << 20, '1')); }, refuses("longer than the limit"));
  EXPECT_THAT([&] { labelled("0.png\n1.png\n"); }, refuses("has no labels for input \"label\""));
  EXPECT_EQ(open("files/list", {"data", "label"}, {.optional_inputs = 1})->columns().size(), 1);
  EXPECT_THAT([&] { image(*labelled("lost.png 1\n0.png 2\n"), 0); }, refuses("lost.png: cannot be read"));
}

TEST_F(ImageList, NumbersItsClassesAsTheTrainingDataDo) {
  with_samples(R"(
    put("classes", "files/0.png dog\nfiles/1.png cat\n")
    put("tags", "files/0.png dog,cat\nfiles/1.png cat\n")
  )");
  const SourceOptions trained{.classes = {"dog", "emu", "cat"}};
  EXPECT_THAT(label(*open("classes", {"x", "y"}, trained), 1), ElementsAre(2));
  EXPECT_THAT(label(*open("tags", {"x", "y"}, trained), 0), ElementsAre(1, 0, 1));
  EXPECT_THAT([&] { open("classes", {"x", "y"}, {.classes = {"cat"}}); }, refuses("has the class \"dog\""));
}

using SampleFolders = SampleFixture;

TEST_F(SampleFolders, PairImagesWithMasksByName) {
  with_samples(R"(
    for name, image, mask in ("a", 0, 1), ("a b", 2, 3), ("x/a.1", 4, 5):
        put(f"set/images/{name}.jpg", images[image])
        put(f"set/masks/{name}_mask.png", images[mask])
    put("set/masks/spare.png", images[0])
  )");
  const auto source = open("set");
  ASSERT_EQ(source->rows(), 3);
  EXPECT_TRUE(source->columns()[1].holds_masks);
  EXPECT_EQ(source->id(0), "a b.jpg");
  EXPECT_EQ(image(*source, 0, 1), file(3));
  EXPECT_EQ(image(*source, 1, 1), file(1));
  EXPECT_EQ(image(*source, 2, 1), file(5));
  EXPECT_THAT(lines, Contains(HasSubstr("1 file(s) among the masks that belong to no image")));
  EXPECT_EQ(open("set", {"data"})->rows(), 3);
  directory.write("set/images/b.png", file(0));
  EXPECT_THAT(opening("set"), refuses("has 0 masks for \"b.png\""));
}

TEST_F(SampleFolders, HoldVolumesOrUnlabelledImages) {
  with_samples(R"(
    x, masks = rng.integers(-9, 9, (4, 2, 3, 4, 5), "i2"), rng.integers(0, 3, (4, 3, 4, 5), "u1")
    for row in range(4):
        put(f"classes/{'ab'[row // 2]}/{row}.npy", npy(np.asfortranarray(x[row]) if row % 2 else x[row].astype(">f8")))
        put(f"paired/volumes/{row}.npy", npy(x[row]))
        put(f"paired/labels/{row}.npy", npy(masks[row]))
    put("classes/preview.png", images[0])
    expect("classes", x, np.array([0, 0, 1, 1]))
    expect("paired", x, masks)
    put("uneven/a/0.npy", npy(x[0]))
    put("uneven/a/1.npy", npy(x[0, 0]))
    put("files/more/deep.png", images[0])
  )");
  expect_values("classes");
  expect_values("paired");
  EXPECT_THAT(reading("uneven"), refuses("a/1.npy: it has shape [3, 4, 5], but the first sample has [2, 3, 4, 5]"));

  const auto all = open("files", {"data"});
  ASSERT_EQ(all->rows(), kRows + 1);
  EXPECT_EQ(all->id(2), "10.png");
  EXPECT_EQ(all->id(kRows), "more/deep.png");
  EXPECT_EQ(open("files/1*.png", {"data"})->rows(), 3);
  EXPECT_EQ(image(*open("files/7.png", {"data"}), 0), file(7));
}

}  // namespace
}  // namespace convoy::test
