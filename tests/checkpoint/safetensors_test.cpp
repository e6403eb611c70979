#include "checkpoint/safetensors.h"

#include "support/expect.h"
#include "support/files.h"
#include "support/python.h"

namespace convoy::test {
namespace {

using testing::ElementsAre;

struct Safetensors : testing::Test {
  /// A file with this header and so many bytes after it.
  std::filesystem::path forge(const std::string& header, size_t bytes) const {
    const uint64_t length = header.size();
    return directory.write("forged",
                           std::string(reinterpret_cast<const char*>(&length), 8) + header + std::string(bytes, '\0'));
  }

  const ScratchDirectory directory;
  const std::filesystem::path path = directory.path() / "ours.safetensors";
  const TensorMap tensors{{"conv/w", {{2, 3}, {1, 2, 3, 4, 5, -6.5}}}, {"empty", {{0, 4}, {}}}, {"scalar", {{}, {7}}}};
  const Metadata metadata{{"note", "größe \"1\""}};
};

TEST_F(Safetensors, ReadsWhatItWrote) {
  const std::string checksum = write_safetensors(path, TensorStream::of(tensors), metadata);
  const SafetensorsFile file(path);
  EXPECT_EQ(file.read_all(), tensors);
  EXPECT_EQ(file.metadata(), metadata);
  EXPECT_EQ(file.checksum(), checksum);
  EXPECT_THAT([&] { file.read("bias"); }, refuses("has no tensor \"bias\""));
}

TEST_F(Safetensors, TakesNamesThatAreNotUtf8) {
  const TensorMap latin{{"gr\xf6sse", {{1}, {1}}}, {"gr\xc3\xb6sse", {{1}, {2}}}};
  write_safetensors(path, TensorStream::of(latin), {{"layer", "gr\xf6sse"}});
  for (const auto& [name, tensor] : latin) EXPECT_EQ(SafetensorsFile(path).read(name), tensor);
}

TEST_F(Safetensors, PythonReadsOursAndMaySaveItAgain) {
  write_safetensors(path, TensorStream::of(tensors), metadata);
  run_python(directory, R"(
    from safetensors import safe_open
    from safetensors.numpy import load_file, save_file
    tensors = load_file("ours.safetensors")
    assert tensors["conv/w"].dtype == np.float32 and tensors["conv/w"].tolist() == [[1, 2, 3], [4, 5, -6.5]]
    assert tensors["empty"].shape == (0, 4) and tensors["scalar"].tolist() == 7
    metadata = safe_open("ours.safetensors", "np").metadata()
    assert metadata["note"] == 'größe "1"' and metadata["convoy.version"] == "1"
    save_file(tensors, "again.safetensors", metadata)
  )");
  EXPECT_EQ(SafetensorsFile(directory.path() / "again.safetensors").read_all(), tensors);
}

TEST_F(Safetensors, ReadsEveryRealTypeThatPythonWrites) {
  run_python(directory, R"(
    from safetensors.numpy import save_file
    types = "f2 f4 f8 i1 i2 i4 i8 u1 u2 u4 u8 ?".split()
    arrays = {name: np.array([[0, 1, -1], [100, -77, 5]]).astype(name) for name in types}
    arrays["long"] = np.arange(400_000) / 3
    halves = np.arange(65536, dtype="u2").view("f2")
    arrays["halves"] = halves[~np.isnan(halves)]
    save_file(arrays, "typed.safetensors")
    save_file({name: array.astype("f4") for name, array in arrays.items()}, "floats.safetensors")
  )");
  const TensorMap floats = SafetensorsFile(directory.path() / "floats.safetensors").read_all();
  ASSERT_EQ(floats.size(), 14U);
  EXPECT_EQ(floats.at("i2"), (Tensor{{2, 3}, {0, 1, -1, 100, -77, 5}}));
  const SafetensorsFile typed(directory.path() / "typed.safetensors");
  for (const auto& [name, tensor] : floats) EXPECT_TRUE(typed.read(name) == tensor) << name;
}

TEST_F(Safetensors, ReadsBfloat16AndNamesWhatItCannot) {
  const auto forged = forge(R"({"a":{"dtype":"BF16","shape":[2],"data_offsets":[0,4]},
                                "b":{"dtype":"F8_E4M3","shape":[0],"data_offsets":[4,4]}})",
                            0);
  const SafetensorsFile file(directory.write("forged", content_of(forged) + "\xc0\x3f\x20\xc1"));
  EXPECT_THAT(file.read("a").values, ElementsAre(1.5, -10));
  EXPECT_THAT([&] { file.read("b"); }, refuses("of type \"F8_E4M3\""));
}

TEST_F(Safetensors, FindsEveryChangedByteAndEveryCut) {
  write_safetensors(path, TensorStream::of(tensors), metadata);
  const std::string whole = content_of(path);
  for (size_t i = 0; i < whole.size(); ++i) {
    std::string changed = whole;
    changed[i] ^= 1;
    EXPECT_THROW(SafetensorsFile(directory.write("changed", changed)).verify(), DamagedFile) << "byte " << i;
    EXPECT_THROW(SafetensorsFile(directory.write("cut", whole.substr(0, i))), DamagedFile) << i << " bytes";
  }
}

TEST_F(Safetensors, RefusesHeadersThatMakeNoSense) {
  const auto opening = [&](const std::string& header, size_t bytes) {
    return [=, this] { const SafetensorsFile file(forge(header, bytes)); };
  };
  const auto one = [](const std::string& shape, const std::string& offsets) {
    return fmt::format(R"({{"dtype":"F32","shape":{},"data_offsets":{}}})", shape, offsets);
  };
  EXPECT_THAT(opening("{\"a\":" + one("[3]", "[0,8]") + "}", 8), refuses("8 bytes do not hold [3] of F32"));
  EXPECT_THAT(opening("{\"a\":" + one("[-1]", "[0,4]") + "}", 4), refuses("-1 is not a size"));
  EXPECT_THAT(opening("{\"a\":" + one("[4294967296,4294967296]", "[0,0]") + "}", 0),
              refuses("tensor \"a\" is damaged"));
  EXPECT_THAT(opening("{\"a\":" + one("[1]", "[4,0]") + "}", 4), refuses("not a range"));
  EXPECT_THAT(opening("{\"a\":" + one("[1]", "[0,4]") + ",\"b\":" + one("[1]", "[0,4]") + "}", 4), refuses("overlap"));
  EXPECT_THAT(opening("{\"a\":" + one("[1000000000]", "[0,4000000000]") + "}", 4), refuses("cut short"));
  EXPECT_THAT(opening("{\"a\":" + std::string(100'000, '['), 0), refuses("nests more than"));
  EXPECT_THAT(opening(R"({"__metadata__":{"convoy.version":"2"},"a":0})", 0), refuses("use a later release"));
  EXPECT_THAT([&] { const SafetensorsFile file(directory.write("huge", "\xff\xff\xff\xff\xff\xff\xff\xff{}")); },
              refuses("the limit is"));
}

}  // namespace
}  // namespace convoy::test
