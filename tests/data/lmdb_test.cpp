#include "data/source_fixture.h"

namespace convoy::test {
namespace {

struct Lmdb : SourceFixture {
  void with_lmdb(std::string_view script) const {
    constexpr std::string_view kPrelude = R"(
    import lmdb
    def varint(n):
        return bytes([n]) if n < 128 else bytes([n & 127 | 128]) + varint(n >> 7)
    def datum(image, label):
        shape = b"".join(varint(field << 3) + varint(n) for field, n in zip((1, 2, 3), image.shape))
        if image.dtype == np.uint8:
            return shape + b"\x22" + varint(image.size) + image.tobytes() + b"\x28" + varint(int(label))
        return shape + b"\x28" + varint(int(label)) + b"".join(b"\x35" + value.tobytes() for value in image.flat)
    def write(name, records, **options):
        with lmdb.open(name, map_size=1 << 28, sync=False, **options) as db, db.begin(write=True) as txn:
            for row, record in enumerate(records):
                txn.put(b"%08d" % row, record)
    def write_random(name, shape, dtype="u1", **options):
        images, labels = rng.integers(0, 256, shape).astype(dtype), rng.integers(0, 1000, shape[0])
        write(name, map(datum, images, labels), **options)
        expect(name, images, labels)
    )";
    python(fmt::format("{}{}", kPrelude, script));
  }
};

TEST_F(Lmdb, ReadsTreesOfAnyDepthAndRecordsOfAnySize) {
  with_lmdb(R"(
    write_random("one", (1, 1, 2, 2))
    write_random("deep", (3000, 1, 28, 28))
    assert lmdb.open("deep", readonly=True).stat()["depth"] >= 3
    write_random("overflowing", (200, 3, 40, 50))
    write_random("floats", (20, 2, 3, 4), "f4")
    write_random("bare.mdb", (20, 1, 3, 4), subdir=False)
  )");
  for (const char* name : {"one", "deep", "overflowing", "floats", "bare.mdb"}) expect_values(name);
  EXPECT_EQ(open("overflowing")->columns().at(0).shape, (Shape{3, 40, 50}));
  EXPECT_EQ(open("deep", {"data"})->columns().size(), 1U);
  EXPECT_LT(open("deep")->resident_bytes(), 3000 * 8);
}

TEST_F(Lmdb, SeesWhatLmdbSeesAfterAnyHistory) {
  with_lmdb(R"(
    for commits in (6, 7):
        with lmdb.open(f"db{commits}", map_size=1 << 28, sync=False) as db:
            for _ in range(commits):
                with db.begin(write=True) as txn:
                    for key in rng.integers(0, 2000, 600):
                        txn.put(b"%d" % key, datum(rng.integers(0, 256, (1, 9, 9), "u1"), key % 100))
                    for key in rng.integers(0, 2000, 600):
                        txn.delete(b"%d" % key)
            with db.begin() as txn:
                records = np.array([list(value) for _, value in txn.cursor()])
        expect(f"db{commits}", records[:, 8:-2], records[:, -1])
  )");
  expect_values("db6");
  expect_values("db7");
}

TEST_F(Lmdb, WritesNothingBesideTheData) {
  with_lmdb(R"(
    write_random("db", (10, 1, 2, 2), lock=False)
  )");
  expect_values("db");
  EXPECT_THAT(names_in(directory.path() / "db"), testing::ElementsAre("data.mdb"));
}

TEST_F(Lmdb, NamesTheRecordThatItCannotTake) {
  with_lmdb(R"(
    good = datum(np.zeros((1, 2, 2), "u1"), 0)
    write("resized", [good, good, datum(np.zeros((1, 2, 3), "u1"), 0)])
    write("pickled", [good, b"\x80\x04not a datum"])
    write("mixed", [good, b"\x22\x03\xff\xd8\xff\x38\x01"])
    write("empty", [])
    with lmdb.open("named", max_dbs=1) as db:
        db.open_db(b"images")
  )");
  EXPECT_THAT(reading("resized"), refuses("resized: record 2 (key \"00000002\"): has shape [1, 2, 3], but the first"));
  EXPECT_THAT(reading("pickled"), refuses("record 1 (key \"00000001\"): it is not a Caffe Datum"));
  EXPECT_THAT(reading("mixed"), refuses("record 1 (key \"00000001\"): it is an encoded image, unlike the first"));
  EXPECT_THAT(reading("empty"), refuses("has no records"));
  EXPECT_THAT(reading("named"), refuses("named databases"));
  EXPECT_THAT(reading("resized", {"a", "b", "c"}), refuses("has nothing for input \"c\""));
}

TEST_F(Lmdb, DamageIsAnErrorAndNeverASignal) {
  with_lmdb(R"(
    write_random("small", (100, 1, 12, 12))
    write_random("large", (6, 1, 70, 70))
  )");
  for (const char* name : {"small/data.mdb", "large/data.mdb"}) {
    expect_cuts_refused(name);
    expect_damage_survived(name, 4096, 40);
  }
}

TEST_F(Lmdb, MayShrinkWhileItIsRead) {
  with_lmdb(R"(
    write_random("db", (100, 1, 28, 28))
  )");
  const auto source = open("db");
  std::filesystem::resize_file(directory.path() / "db/data.mdb", 20'000);
  EXPECT_THAT([&] { read_all(*source); }, refuses("cut short while it was being read"));
}

}  // namespace
}  // namespace convoy::test
