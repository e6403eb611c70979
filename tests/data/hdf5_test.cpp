#include <fcntl.h>
#include <sys/file.h>

#include "data/source_fixture.h"
#include "storage/descriptor.h"
#include "support/file_size_limit.h"

namespace convoy::test {
namespace {

struct Hdf5 : SourceFixture {
  void with_h5py(std::string_view script) const {
    constexpr std::string_view kPrelude = R"(
    import h5py
    from pathlib import Path
    def write(name, datasets, file_options={}, **options):
        with h5py.File(name, "w", **file_options) as file:
            for key, array in datasets.items():
                file.create_dataset(key, data=array, **options)
    x, y = rng.normal(0, 30, (50, 2, 3, 4)), rng.integers(0, 10, 50)
    )";
    python(fmt::format("{}{}", kPrelude, script));
  }

  int expect_values_of_all() const {
    int files = 0;
    for (const std::string& name : names_in(directory.path())) {
      if (!name.ends_with(".expected")) continue;
      expect_values(std::filesystem::path(name).stem());
      ++files;
    }
    return files;
  }
};

TEST_F(Hdf5, ReadsEveryNumericType) {
  with_h5py(R"(
    for code in "? i1 u1 <i2 >u2 >i4 <u4 <i8 >u8 <f2 >f2 <f4 >f4 <f8 >f8 g".split():
        data = (x if code[-2:-1] == "f" else x.astype(int)).astype(code)
        for layout, options in {"plain": {}, "packed": {"compression": "gzip"}}.items():
            write(f"{layout}{code}", {"data": data, "label": y}, **options)
            expect(f"{layout}{code}", data, y)
  )");
  EXPECT_EQ(expect_values_of_all(), 32);
}

TEST_F(Hdf5, ReadsEveryLayout) {
  with_h5py(R"(
    both = {"data": x, "label": y}
    write("chunked", both, chunks=True)
    write("filtered", both, compression="gzip", shuffle=True, fletcher32=True)
    write("szip", both, compression="szip")
    write("user-block", both, {"userblock_size": 1024})
    write("latest", both, {"libver": "latest"})
    write("elsewhere", {"padding": np.ones(999), **both})
    with h5py.File("linked", "w") as file:
        file["data"], file["label"] = h5py.ExternalLink("elsewhere", "data"), y
    with h5py.File("virtual", "w") as file:
        layout = h5py.VirtualLayout(x.shape, x.dtype)
        layout[:] = h5py.VirtualSource("elsewhere", "data", x.shape)
        file.create_virtual_dataset("data", layout)
        file["label"] = y
    for name in "chunked filtered szip user-block latest linked virtual".split():
        expect(name, x, y)

    with h5py.File("unwritten", "w", userblock_size=512) as file:
        file.create_dataset("data", x.shape, "f4", fillvalue=3)
        file["label"] = y
    expect("unwritten", np.full(x.shape, 3), y)

    many, labels = rng.integers(0, 99, (2500, 20, 20)), np.arange(2500)
    with h5py.File("many-chunks", "w") as file:
        file.create_dataset("data", data=many, chunks=(700, 3, 7), compression=1)
        file["label"] = labels
    expect("many-chunks", many, labels)
  )");
  EXPECT_EQ(expect_values_of_all(), 9);
}

TEST_F(Hdf5, ReadsLargeDataARowAtATime) {
  with_h5py(R"(
    with h5py.File("large", "w") as file:
        data = file.create_dataset("data", (1_000_000, 1000), "i2", chunks=(1, 1000), compression="gzip")
        data[777_777] = np.arange(1000)
  )");
  const auto source = open("large", {"data"});
  std::vector<float> row(1000);
  std::string scratch;
  source->read(777'777, std::array{std::span(row)}, scratch);
  for (size_t i = 0; i < row.size(); ++i) ASSERT_EQ(row[i], i);
  EXPECT_LE(source->resident_bytes(), 1 << 20);
}

TEST_F(Hdf5, FindsDatasetsByNameThenByHabit) {
  with_h5py(R"(
    write("named", {"data": -x, "label": -y, "group/image": x, "class": y})
    write("xy", {"x": x, "y": y})
    write("lone", {"anything": x})
    expect("named", x, y)
    expect("xy", x, y)
    expect("lone", x)
  )");
  expect_values("named", {"group/image", "class"});
  expect_values("xy", {"image", "class"});
  expect_values("lone", {"image"});
  EXPECT_EQ(open("xy", {"label"})->columns().at(0).shape, Shape{});
  EXPECT_THAT(reading("lone"), refuses("has no dataset for input \"data\"; it has [\"anything\"]"));
}

TEST_F(Hdf5, ReadsListsAsPeopleSaveThem) {
  with_h5py(R"(
    for name, rows in {"a.h5": slice(0, 7), "none.h5": slice(0, 0), "b c.h5": slice(7, 20), "d.h5": slice(20, 50)}.items():
        write(name, {"data": x[rows], "label": y[rows]})
    Path("windows.txt").write_bytes("\ufeffa.h5\r\n\r\nnone.h5\r\n  b c.h5\t\r\n# last\r\n".encode() + bytes(Path("d.h5").resolve()))
    Path("one-line.txt").write_text("a.h5 none.h5 b c.h5\nd.h5\n")
    Path("mac.txt").write_bytes(b"# first\ra.h5\rb c.h5\rd.h5\r")
    for row in range(100):
        write(f"{row}.h5", {"data": x[[row % 50]], "label": y[[row % 50]]}, compression="gzip" if row % 2 else None)
    Path("long.txt").write_text("".join(f"{row}.h5\n" for row in range(100)))
    expect("windows.txt", x, y)
    expect("one-line.txt", x, y)
    expect("mac.txt", x, y)
    expect("long.txt", np.vstack([x, x]), np.hstack([y, y]))
  )");
  EXPECT_EQ(expect_values_of_all(), 4);
  EXPECT_THAT(open("windows.txt")->locate(7, 1), testing::EndsWith("b c.h5: dataset \"label\", row 0"));
}

TEST_F(Hdf5, TakesNoLock) {
  with_h5py(R"(
    write("locked", {"data": x, "label": y}, chunks=True)
    expect("locked", x, y)
  )");
  const Descriptor other(::open((directory.path() / "locked").c_str(), O_RDONLY | O_CLOEXEC));
  ASSERT_EQ(flock(other.number(), LOCK_EX), 0);
  expect_values("locked");
}

TEST_F(Hdf5, NeedsNoScratchSpaceForContiguousData) {
  with_h5py(R"(
    write("plain", {"data": x, "label": y})
    write("packed", {"data": x, "label": y}, compression="gzip")
  )");
  const auto on_full_disk = [&](const std::string& name) {
    const FileSizeLimit limit(0);
    reading(name)();
  };
  EXPECT_NO_THROW(on_full_disk("plain"));
  EXPECT_THAT([&] { on_full_disk("packed"); }, testing::ThrowsMessage<RunError>(testing::HasSubstr("set TMPDIR")));
}

TEST_F(Hdf5, SaysWhatItCannotRead) {
  with_h5py(R"(
    write("good.h5", {"data": x, "label": y})
    write("narrow.h5", {"data": x[:, :1], "label": y})
    write("uneven.h5", {"data": x, "label": y[1:]})
    write("words.h5", {"data": x, "label": y.astype("S2")})
    write("lzf.h5", {"data": x, "label": y}, compression="lzf")
    write("rotten.h5", {"data": x, "label": y}, compression="gzip")
    offset = h5py.File("rotten.h5")["data"].id.get_chunk_info(0).byte_offset
    with open("rotten.h5", "r+b") as file:
        file.seek(offset + 100)
        file.write(bytes(20))
    Path("missing.txt").write_text("good.h5\n\nabsent.h5\n")
    Path("mixed.txt").write_text("good.h5\nnarrow.h5\n")
    Path("itself.txt").write_text("itself.txt\n")
    Path("blank.txt").write_text("\n\n")
    Path("wide.txt").write_text("good.h5\n", "utf-16")
  )");
  testing::internal::CaptureStderr();
  EXPECT_THAT(reading("uneven.h5"), refuses("dataset \"label\": has 49 rows, but dataset \"data\" has 50"));
  EXPECT_THAT(reading("words.h5"), refuses("dataset \"label\": does not hold plain numbers"));
  EXPECT_THAT(reading("lzf.h5"), refuses("filter 32000 (lzf)"));
  EXPECT_THAT(reading("rotten.h5"), refuses("rotten.h5: dataset \"data\": HDF5 cannot read it"));
  EXPECT_THAT(reading("missing.txt"), refuses("missing.txt:3: there is no file \"absent.h5\""));
  EXPECT_THAT(reading("mixed.txt"), refuses("narrow.h5: dataset \"data\": has samples of shape [1, 3, 4]"));
  EXPECT_THAT(reading("itself.txt"), refuses("is not an HDF5 file"));
  EXPECT_THAT(reading("blank.txt"), refuses("lists no HDF5 files"));
  EXPECT_EQ(read_all(*open("wide.txt")), read_all(*open("good.h5")));
  expect_cuts_refused("good.h5");
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

}  // namespace
}  // namespace convoy::test
