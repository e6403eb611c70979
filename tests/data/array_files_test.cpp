#include "data/source_fixture.h"

namespace convoy::test {
namespace {

using Npy = SourceFixture;

TEST_F(Npy, ReadsEveryTypeByteOrderAndLayout) {
  python(R"(
    for code in "b1 i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8".split():
        for end, mark in (("little", "<"), ("big", ">")):
            for order in "CF":
                array = rng.normal(0, 300, (5, 2, 3, 4))
                array = (array if code[0] == "f" else array.astype(int) // 200).astype(mark + code, order=order)
                np.save(f"{code}-{end}-{order}.npy", array)
                expect(f"{code}-{end}-{order}.npy", array)
    for version in (2, 3):
        with open(f"version-{version}.npy", "wb") as file:
            np.lib.format.write_array(file, array, (version, 0))
        expect(f"version-{version}.npy", array)
  )");
  int files = 0;
  for (const std::string& name : names_in(directory.path())) {
    if (!name.ends_with(".npy")) continue;
    expect_values(name, {"x"});
    EXPECT_EQ(open(name, {"x"})->columns().at(0).shape, (Shape{2, 3, 4}));
    ++files;
  }
  EXPECT_EQ(files, 50);
}

TEST_F(Npy, TransposesALargeFortranArrayInBoundedMemory) {
  python(R"(
    array = np.asfortranarray(rng.normal(size=(5001, 30, 30)))
    np.save("x.npy", array)
    expect("x.npy", array)
  )");
  expect_values("x.npy", {"x"});
  EXPECT_LT(open("x.npy", {"x"})->resident_bytes(), 5001 * 900 * 8);
}

TEST_F(Npy, SaysWhatItCannotRead) {
  python(R"(
    np.save("x.npy", np.zeros((20, 3)))
    np.save("text.npy", np.array(["cat", "dog"]))
    np.save("objects.npy", np.array([[1], [1, 2]], dtype=object))
    np.save("complex.npy", np.zeros(3, "c8"))
    np.save("records.npy", np.zeros(3, [("a", "f4")]))
    np.save("scalar.npy", np.float32(1))
    np.save("hollow.npy", np.zeros((3, 0)))
    np.savez("both.npz", x=np.zeros(3))
  )");
  EXPECT_THAT(reading("x.npy"), refuses("has nothing for input \"label\""));
  EXPECT_THAT(reading("text.npy", {"x"}), refuses("has dtype \"<U3\""));
  EXPECT_THAT(reading("objects.npy", {"x"}), refuses("has dtype \"|O\""));
  EXPECT_THAT(reading("complex.npy", {"x"}), refuses("has dtype \"<c8\""));
  EXPECT_THAT(reading("records.npy", {"x"}), refuses("records with fields"));
  EXPECT_THAT(reading("scalar.npy", {"x"}), refuses("is a single number"));
  EXPECT_THAT(reading("hollow.npy", {"x"}), refuses("samples of shape [0]"));
  EXPECT_THAT(reading("both.npz", {"x"}), refuses("unzip it"));
  expect_cuts_refused("x.npy", {"x"});
  expect_damage_survived("x.npy", 1000, 80, {"x"});
}

struct Idx : SourceFixture {
  Idx() {
    python(R"(
    import gzip, struct
    from pathlib import Path
    def idx(array, code=8):
        return struct.pack(f">HBB{array.ndim}I", 0, code, array.ndim, *array.shape) + array.tobytes()
    images, labels = rng.integers(0, 256, (300, 5, 4), "u1"), rng.integers(0, 10, 300, "u1")
    for name, content in {
        "a-images-idx3-ubyte": idx(images),
        "a-labels-idx1-ubyte": idx(labels),
        "b-images-idx3-ubyte.gz": gzip.compress(idx(images)),
        "b-labels-idx1-ubyte.gz": gzip.compress(idx(labels)),
        "c-images.idx3-ubyte": gzip.compress(idx(images)[:999]) + gzip.compress(idx(images)[999:]),
        "c-labels.idx1-ubyte.gz": gzip.compress(idx(labels)),
        "lone-images-idx3-ubyte": idx(images),
        "odd-images-idx3-ubyte": idx(images),
        "odd-labels-idx1-ubyte": idx(labels[1:]),
        "bomb.gz": gzip.compress(struct.pack(">HBB2I", 0, 8, 2, 1 << 20, 1 << 20)),
    }.items():
        Path(name).write_bytes(content)
        expect(name, images, labels)
    for code, name in {9: "i1", 11: "i2", 12: "i4", 13: "f4", 14: "f8"}.items():
        array = rng.normal(0, 30, (7, 3)).astype(">" + name)
        Path(name).write_bytes(idx(array, code))
        expect(name, array)
    )");
  }
};

TEST_F(Idx, ReadsImagesAndFindsTheirLabels) {
  for (const char* name : {"a-images-idx3-ubyte", "b-images-idx3-ubyte.gz", "c-images.idx3-ubyte"}) {
    expect_values(name);
    EXPECT_EQ(open(name)->columns().at(0).shape, (Shape{1, 5, 4}));
    EXPECT_EQ(open(name)->columns().at(1).shape, Shape{});
  }
  for (const char* name : {"i1", "i2", "i4", "f4", "f8"}) expect_values(name, {"x"});
  EXPECT_EQ(open("lone-images-idx3-ubyte", {"data"})->rows(), 300);
}

TEST_F(Idx, SaysWhatItCannotRead) {
  EXPECT_THAT(reading("lone-images-idx3-ubyte"), refuses("there is no lone-labels-idx1-ubyte beside it"));
  EXPECT_THAT(reading("odd-images-idx3-ubyte"), refuses("has 299 labels"));
  EXPECT_THAT(reading("bomb.gz", {"x"}), refuses("gunzip it first"));
  expect_cuts_refused("a-images-idx3-ubyte");
  expect_cuts_refused("b-images-idx3-ubyte.gz");
  expect_damage_survived("a-images-idx3-ubyte", 100'000, 16);

  std::string packed = content_of(directory.path() / "b-images-idx3-ubyte.gz");
  packed[packed.size() / 2] ^= 1;
  directory.write("b-images-idx3-ubyte.gz", packed);
  EXPECT_THAT(reading("b-images-idx3-ubyte.gz"), refuses("gzip stream is damaged"));
}

using LargeIdx = SourceFixture;

TEST_F(LargeIdx, IsUnpackedToTheDisk) {
  python(R"(
    import gzip, struct
    rows = np.arange(65, dtype="u1").repeat(1 << 20).tobytes()
    open("large.gz", "wb").write(gzip.compress(struct.pack(">4B2I", 0, 0, 8, 2, 65, 1 << 20) + rows, 1))
  )");
  const auto source = open("large.gz", {"x"});
  EXPECT_EQ(source->resident_bytes(), 0);
  std::vector<float> values(1 << 20);
  std::string scratch;
  source->read(64, std::array{std::span(values)}, scratch);
  EXPECT_EQ(std::ranges::count(values, 64.F), 1 << 20);
}

using AnySource = SourceFixture;

TEST_F(AnySource, NamesWhatIsNoDataSet) {
  directory.write("empty", "");
  directory.write("noise", "\x01\x02\x03\x04\x05");
  directory.write("leveldb/CURRENT", "MANIFEST-000002\n");
  directory.write("photos/cat.txt", "");
  EXPECT_THAT(reading("absent"), refuses("No such file"));
  EXPECT_THAT(reading("empty"), refuses("is empty"));
  EXPECT_THAT(reading("noise"), refuses("no known format"));
  EXPECT_THAT(reading("leveldb"), refuses("LevelDB is not supported"));
  EXPECT_THAT(reading("photos"), refuses("no LMDB database"));
}

}  // namespace
}  // namespace convoy::test
