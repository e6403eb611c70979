#include "data/sample_fixture.h"
#include "data/table_writer.h"

namespace convoy::test {
namespace {

using testing::ElementsAre;

struct Table : SampleFixture {
  void with_arrow(std::string_view script) const {
    constexpr std::string_view kPrelude = R"(
    import json, pyarrow as pa, pyarrow.parquet as pq
    def write(name, table, rows=5):
        table = pa.table(table) if isinstance(table, dict) else table
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        if name.endswith("parquet"):
            return pq.write_table(table, name, row_group_size=rows, write_page_checksum=True)
        options = pa.ipc.IpcWriteOptions(compression="lz4" if "lz4" in name else None)
        with (pa.ipc.new_stream if "stream" in name else pa.ipc.new_file)(name, table.schema, options=options) as file:
            file.write_table(table, rows)
    )";
    with_samples(fmt::format("{}{}", kPrelude, script));
  }
};

TEST_F(Table, ReadsImagesAsOtherToolsStoreThem) {
  with_arrow(R"(
    plain = pa.table({"label": labels, "note": ["x"] * 12, "id": [2**53 + row for row in range(12)], "image": images})
    for name in "plain.parquet", "file", "stream", "lz4", "lz4 stream":
        write(name, plain)
    write("named.parquet", {"photo": pa.array(images, pa.large_binary()), "species": names})
    write("coded", {"photo": pa.array(images, pa.binary_view()), "species": pa.array(names).dictionary_encode()})
    features = {"label": {"names": ["z", "y", "x"]}, "tags": {"feature": {"names": ["p", "q", "r"]}}}
    hub = pa.table({"img": [{"bytes": image, "path": f"{row}.png"} for row, image in enumerate(images)], "label": labels,
                    "tags": [list(range(label)) for label in labels], "words": [["b", "a"][:label] for label in labels]})
    write("hub.parquet", hub.replace_schema_metadata({"huggingface": json.dumps({"info": {"features": features}})}))
    for part, (start, count) in enumerate([(0, 0), (0, 7), (7, 1), (8, 4)]):
        write(f"spark/day={part // 2}/part-{part:05}.snappy.parquet", plain.slice(start, count))
        put(f"spark/day={part // 2}/.part-{part:05}.snappy.parquet.crc", "crc")
    put("spark/_SUCCESS", "")
    write("spark/_temporary/part-00009.snappy.parquet", plain)
    write("splits/train-0.parquet", plain)
    write("splits/test-0.parquet", plain.slice(0, 2))
  )");
  for (const char* name :
       {"plain.parquet", "file", "stream", "lz4", "lz4 stream", "spark", "spark/*/*.parquet", "splits/train*"}) {
    expect_samples(name);
  }
  expect_samples("named.parquet", animals);
  expect_samples("coded", animals);
  expect_samples("hub.parquet", {"z", "y", "x"});
  EXPECT_EQ(open("spark")->id(9), "9007199254741001");
  EXPECT_EQ(open("hub.parquet")->id(9), "9.png");
  EXPECT_EQ(open("named.parquet")->id(9), "9");
  EXPECT_THAT(label(*open("hub.parquet#img+tags"), 2), ElementsAre(1, 1, 0));
  EXPECT_THAT(label(*open("hub.parquet#img+words"), 1), ElementsAre(0, 1));
  EXPECT_EQ(image(*open("hub.parquet", {"input.1"}), 4), file(4));
  EXPECT_THAT(opening("splits"), refuses("holds several splits"));
}

TEST_F(Table, ALabelWithoutANameDoesNotPassForAClassOfTheTrainingData) {
  with_arrow(R"(
    hub = pa.table({"image": images[:4], "label": [1, 2, -1, 255]})
    features = {"label": {"names": ["b", "c"]}}
    write("hub.parquet", hub.replace_schema_metadata({"huggingface": json.dumps({"info": {"features": features}})}))
  )");
  SourceOptions trained{.classes = {"a", "b", "c"}};
  const auto source = open("hub.parquet", {"data", "label"}, trained);
  EXPECT_THAT(label(*source, 0), ElementsAre(2));
  EXPECT_THAT([&] { label(*source, 1); }, refuses("label 2 has no name"));
  EXPECT_THAT(label(*source, 2), ElementsAre(-1));
  EXPECT_THAT(label(*source, 3), ElementsAre(255));
  trained.ignore_label = 2;
  EXPECT_THAT(label(*open("hub.parquet", {"data", "label"}, trained), 1), ElementsAre(2));
}

TEST_F(Table, ReadsArraysOfEveryLayout) {
  with_arrow(R"(
    x, y = rng.integers(-99, 99, (150, 2, 3, 4)), rng.normal(size=(150, 2))
    arrays = {
        "nested": pa.array(x.tolist()),
        "tensor": pa.FixedShapeTensorArray.from_numpy_ndarray(x.astype("i2")),
        "fixed": pa.FixedSizeListArray.from_arrays(x.astype("f2").ravel(), 24),
        "large": pa.array(x.reshape(150, -1).tolist(), pa.large_list(pa.float32())),
        "npy": pa.array(map(npy, x)),
    }
    for kind, array in arrays.items():
        for name in kind, kind + ".parquet":
            write(name, {"x": array, "y": y.tolist()}, rows=2)
            expect(name, x, y)
    write("bits.parquet", {"x": (x > 0).tolist(), "y": y[:, 0] > 0})
    expect("bits.parquet", x > 0, y[:, 0] > 0)
  )");
  for (const std::string name : {"nested", "tensor", "fixed", "large", "npy"}) {
    expect_values(name);
    expect_values(name + ".parquet");
    const bool is_flat = name == "fixed" || name == "large";
    EXPECT_EQ(open(name + ".parquet")->columns()[0].shape, (is_flat ? Shape{24} : Shape{2, 3, 4})) << name;
  }
  expect_values("bits.parquet");
}

TEST_F(Table, NamesWhatItCannotRead) {
  with_arrow(R"(
    write("nulls.parquet", {"x": [None, [1, 2], [1, None], [3]], "y": [0, 1, 2, 3]})
    write("ragged.parquet", {"x": [[[1, 2], [3]]], "y": [0]})
    write("vague.parquet", {"image": images, "coarse": labels, "fine": labels})
    write("dates.parquet", {"image": images, "label": pa.array(labels, pa.date32())})
    write("mixed/0.parquet", {"image": images, "label": labels})
    write("mixed/1.parquet", {"image": images, "label": names})
    write("holed/0.parquet", {"image": images, "label": labels})
    put("holed/1.parquet", "")
    write("good.parquet", {"image": images, "label": labels})
    write("good", {"image": images, "label": labels})
    pq.write_table(pq.ParquetFile("good.parquet").read(), "plain", 5, compression="none", write_page_checksum=True)
    put("rotten.parquet", Path("plain").read_bytes().replace(images[7][50:70], bytes(20)))
  )");
  const auto nulls = open("nulls.parquet");
  const auto sample = [&](int64_t row) {
    std::vector<float> values(2);
    std::string scratch;
    nulls->read(row, std::array<std::span<float>, 2>{{values, {}}}, scratch);
    return values;
  };
  EXPECT_THAT([&] { sample(0); }, refuses("nulls.parquet: row 0, column \"x\": it is null"));
  EXPECT_THAT(sample(1), ElementsAre(1, 2));
  EXPECT_THAT([&] { sample(2); }, refuses("it holds a null"));
  EXPECT_THAT([&] { sample(3); }, refuses("it has shape [1], but the first sample has [2]"));
  EXPECT_THAT(opening("ragged.parquet"), refuses("its lists differ in length"));
  EXPECT_THAT(opening("vague.parquet"), refuses("has no column that is plainly meant for input \"label\""));
  EXPECT_THAT(opening("dates.parquet"), refuses("its type date32[day] is not"));
  EXPECT_THAT(opening("mixed"), refuses("1.parquet: has no column \"label\" of type int64"));
  EXPECT_THAT(opening("holed"), refuses("1.parquet: is not a Parquet or Arrow file"));

  const auto rotten = open("rotten.parquet");
  EXPECT_THAT([&] { image(*rotten, 7); }, refuses("checksum"));
  EXPECT_EQ(image(*rotten, 11), file(11));
  expect_cuts_refused("good.parquet");
  expect_cuts_refused("good");
}

TEST_F(Table, WritesParquetThatPyarrowReads) {
  using enum TableColumn::Type;
  const auto path = directory.path() / "out.parquet";
  const auto writer =
      open_parquet_writer(path, {{"names", text, {2}}, {"class", int64}, {"map", int16, {1, 2}}}, {{"k", "v"}});
  const Names names{"a", "é"};
  const std::vector<float> map{-3, 4};
  for (const int64_t row : {int64_t{1} << 60, int64_t{7}}) {
    writer->append(1, std::array<TableValues, 3>{names, std::span(&row, 1), map});
  }
  EXPECT_FALSE(std::filesystem::exists(path));
  writer->commit();
  with_arrow(R"(
    table = pq.read_table("out.parquet")
    assert table.to_pydict() == {"names": [["a", "é"]] * 2, "class": [2**60, 7], "map": [[-3, 4]] * 2}
    assert table.schema.field("map").type == pa.fixed_shape_tensor(pa.int16(), [1, 2])
    assert table.schema.metadata[b"k"] == b"v"
  )");
}

}  // namespace
}  // namespace convoy::test
