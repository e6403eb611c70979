#include "data/sample_fixture.h"

namespace convoy::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

using TfRecord = SampleFixture;

TEST_F(TfRecord, ReadsImagesFromPlainAndGzippedShards) {
  with_samples(R"(
    import gzip
    rows = [{"image/class/label": [label], "image/class/text": name.encode(), "image/encoded": image,
             "image/filename": b"%d.png" % row, "tags": [b"b", b"a"][:label]}
            for row, (image, label, name) in enumerate(zip(images, labels, names))]
    put("plain", tfrecord(rows))
    put("packed", gzip.compress(tfrecord(rows[:5])) + gzip.compress(tfrecord(rows[5:])))
    for part, (start, end) in enumerate([(0, 0), (0, 1), (1, 6), (6, 12)]):
        put(f"set/train-{part:05}-of-00004", (gzip.compress if part % 2 else bytes)(tfrecord(rows[start:end])))
    put("set/README", "about")
    padding = 0x8B1F - len(example(rows[0] | {"pad": bytes(1 << 15)})) + (1 << 15)
    put("like gzip", tfrecord([rows[0] | {"pad": bytes(padding)}, *rows[1:]]))
    assert Path("like gzip").read_bytes().startswith(b"\x1f\x8b")
    put("rotten", tfrecord(rows).replace(images[0][40:60], bytes(20)))
    put("cut", tfrecord(rows)[:-1])
    put("cut.gz", gzip.compress(tfrecord(rows))[:-1])
    length = struct.pack("<Q", 1 << 40)
    put("huge", length + masked_crc(length))
  )");
  for (const char* name : {"plain", "packed", "set", "set/train-{00000..00003}-of-00004", "like gzip"})
    expect_samples(name);
  expect_samples("packed#image/encoded+image/class/text", animals);
  EXPECT_THAT(label(*open("plain#image/encoded+tags"), 1), ElementsAre(0, 1));
  EXPECT_EQ(open("set")->id(7), "7.png");

  const auto rotten = open("rotten");
  EXPECT_THAT([&] { image(*rotten, 0); }, refuses("rotten: record 0, feature \"image/encoded\": it is damaged"));
  EXPECT_EQ(image(*rotten, 1), file(1));
  EXPECT_EQ(image(*open("cut"), 10), file(10));
  EXPECT_THAT([&] { image(*open("cut"), 11); }, refuses("is cut short, in record 11"));
  EXPECT_THAT([&] { image(*open("cut.gz"), 12); }, refuses("is cut short"));
  EXPECT_THAT(opening("huge"), refuses("the limit is 1073741824"));
  EXPECT_THAT(opening("set/train-{00000..00004}-of-00004"), refuses("train-00004-of-00004: cannot be read"));
}

TEST_F(TfRecord, RefusesAFolderOfSeveralSplits) {
  with_samples(R"(
    for name in "long/training", "long/validation", "short/train", "short/testing":
        put(name + ".tfrecord", tfrecord([{"image": images[0], "label": [0]}]))
  )");
  EXPECT_THAT(opening("long"), refuses("holds several splits"));
  EXPECT_THAT(opening("short"), refuses("holds several splits"));
}

TEST_F(TfRecord, ReadsBothLayoutsOfCosmoFlowAndRawPixels) {
  with_samples(R"(
    import gzip
    x, y = rng.integers(0, 999, (3, 7, 7, 7, 4), "i2"), rng.normal(size=(3, 4)).astype("f4")
    for row in range(3):
        put(f"mlperf/{row}.tfrecord", gzip.compress(tfrecord([{"x": x[row].tobytes(), "y": y[row].tolist()}])))
    expect("mlperf", x.transpose(0, 4, 1, 2, 3), y)
    put("nersc", tfrecord({"label_raw": b[:3].tobytes(), "data_raw": a[..., 0].astype("f4").tobytes()} for a, b in zip(x, y)))
    expect("nersc", x[..., 0], y[:, :3])
    pixels = rng.integers(0, 256, (2, 4, 5, 3), "u1")
    put("raw", tfrecord({"image_raw": p.tobytes(), "height": [4], "width": [5], "depth": [3], "label": [-1]} for p in pixels))
    expect("raw", pixels.transpose(0, 3, 1, 2), np.full(2, -1))
  )");
  for (const char* name : {"mlperf", "nersc", "raw"}) expect_values(name);
  EXPECT_EQ(open("mlperf")->columns()[0].shape, (Shape{4, 7, 7, 7}));
  EXPECT_EQ(open("nersc")->columns()[0].shape, (Shape{1, 7, 7, 7}));
  EXPECT_EQ(open("mlperf")->staged_bytes(), 0);
}

using Tar = SampleFixture;

TEST_F(Tar, ReadsWebDatasetShardsInEveryDialect) {
  with_samples(R"(
    import json
    def members(prefix, ending="cls", label=lambda row: str(labels[row]), rows=range(12)):
        for row in rows:
            yield f"{prefix}{row}.{ending}", label(row).encode()
            yield f"./._{row}.png", b"litter"
            yield f"{prefix}{row}.{'png' if row % 2 else 'JPG'}", images[row]
    write_tar("pax", members("é.d/" + "long" * 40))
    write_tar("gnu", members("long" * 40), tarfile.GNU_FORMAT)
    write_tar("ustar", members("long" * 30 + "/"), tarfile.USTAR_FORMAT)
    write_tar("packed.tgz", [("LICENSE", b"none"), *members("./")])
    write_tar("json", members("", "json", lambda row: json.dumps({"width": 5, "label": labels[row]})))
    write_tar("named", members("", "txt", lambda row: names[row] + "\n"))
    write_tar("folders", [(f"set/{names[row]}/{row}.png", images[row]) for row in range(12)])
    Path("set").mkdir()
    for part in range(3):
        write_tar(f"set/{part}.tar", members("", rows=range(4 * part, 4 * part + 4)))
    put("joined", b"".join(Path(f"set/{part}.tar").read_bytes() for part in range(3)))
    write_tar("masked", [("a.jpg", images[0]), ("a.seg.png", images[1])])
    x = rng.normal(size=(3, 2, 4))
    write_tar("arrays", [(f"{row}.{name}.npy", npy(x[row, part])) for row in range(3) for part, name in enumerate("xy")])
    expect("arrays", x)
  )");
  for (const char* name : {"pax", "gnu", "ustar", "packed.tgz", "json", "set", "set/{0..2}.tar", "joined"})
    expect_samples(name);
  expect_samples("named", animals);
  expect_samples("folders", animals);
  expect_values("arrays");
  EXPECT_EQ(open("packed.tgz")->id(11), "11");
  EXPECT_EQ(open("gnu")->id(0).size(), 161);
  EXPECT_EQ(open("ustar")->id(0).size(), 122);
  EXPECT_EQ(image(*open("masked"), 0, 1), file(1));
  EXPECT_THAT(lines, Contains(HasSubstr("passed over 1 member(s) with no ending, such as \"LICENSE\"")));
}

TEST_F(Tar, NamesWhatItCannotRead) {
  with_samples(R"(
    good = [("a.png", images[0]), ("a.cls", b"0")]
    write_tar("apart", [*good, ("b.png", images[1]), ("c.png", images[2]), ("b.cls", b"1")])
    write_tar("twice", [*good, ("b.png", images[1]), ("b.png", images[2])])
    write_tar("deep", [("a.png", images[0]), ("a.json", b"[" * 100000)])
    write_tar("linked", good)
    with tarfile.open("linked", "a") as archive:
        link = tarfile.TarInfo("b.png")
        link.type, link.linkname = tarfile.LNKTYPE, "a.png"
        archive.addfile(link)
    whole = Path("apart").read_bytes()
    put("cut between", whole[:2048])
    put("cut within", whole[:2600])
    put("rotten", whole.replace(b"c.png", b"d.png"))
    huge = tarfile.TarInfo("a.png")
    huge.size = 1 << 40
    put("huge gnu", huge.tobuf(tarfile.GNU_FORMAT))
    put("huge pax", huge.tobuf(tarfile.PAX_FORMAT))
  )");
  EXPECT_THAT([&] { label(*open("apart"), 1); }, refuses("apart: record 1 (\"b.cls\"): it is missing; the members"));
  EXPECT_THAT([&] { image(*open("twice"), 1); }, refuses("it has \"b.png\" twice"));
  EXPECT_THAT([&] { image(*open("linked"), 1); }, refuses("it is a link"));
  EXPECT_THAT(opening("deep"), refuses("nests more than 32 deep"));
  EXPECT_THAT(opening("cut between"), refuses("is cut short"));
  EXPECT_THAT([&] { image(*open("cut within"), 1); }, refuses("is cut short"));
  EXPECT_THAT([&] { image(*open("rotten"), 1); }, refuses("the header at byte 3072 is damaged"));
  EXPECT_THAT(opening("huge gnu"), refuses("has 1099511627776 bytes; the limit is"));
  EXPECT_THAT(opening("huge pax"), refuses("has 1099511627776 bytes; the limit is"));
}

}  // namespace
}  // namespace convoy::test
