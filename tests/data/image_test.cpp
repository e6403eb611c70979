#include "data/images/image.h"

#include "data/image_fixture.h"

namespace convoy::test {
namespace {

struct Image : ImageFixture {
  std::string file(const std::string& name) const { return content_of(directory.path() / name); }

  /// Channels first.
  static std::vector<float> planes(const Pixels& pixels, int64_t height, int channels) {
    std::vector<float> values;
    for (int channel = 0; channel < channels; ++channel) {
      for (int64_t y = 0; y < height; ++y) {
        for (const Pixel& pixel : pixels.row(y)) values.push_back(pixel[channel]);
      }
    }
    return values;
  }

  static std::vector<float> decode_all(std::string_view bytes, bool grey = false) {
    const ImageHeader header = read_image_header(bytes);
    std::vector<Pixel> buffer;
    const Decoding whole = {.region = {{0, header.height}, {0, header.width}}, .grey = grey};
    return planes(decode_image(bytes, whole, buffer), header.height, grey ? 1 : 4);
  }
};

TEST_F(Image, EveryKindIsDecodedAsByPillow) {
  pillow(R"(
    import struct, zlib
    def add(name, mode, **options):
        image = save(photo(37, 29, mode), "./" + name, **options)
        keep(name, image.convert("RGBA"))
    add("420.jpg", "RGB"); add("444.jpg", "RGB", subsampling=0); add("progressive.jpg", "RGB", progressive=True)
    add("grey.jpg", "L"); add("cmyk.jpg", "CMYK"); add("jpeg.png", "RGB", format="JPEG")
    for mode in "1", "L", "LA", "P", "RGB", "RGBA":
        add(mode + ".png", mode)
    add("keyed.png", "P", transparency=100)
    open("trailed.jpg", "wb").write(open("420.jpg", "rb").read() + b"a video")
    keep("trailed.jpg", Image.open("trailed.jpg").convert("RGBA"))

    deep = rng.integers(0, 1 << 16, (29, 37, 3)).astype(">u2")
    Image.fromarray(deep[..., 0].astype("u2")).save("grey16.png")
    keep("grey16.png", Image.fromarray((deep[..., 0] >> 8).astype("u1")).convert("RGBA"))  # Pillow would clip it.

    # Pillow reads interlaced and 16-bit colour images, but does not write them.
    passes = (0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2), (1, 0, 2, 1)
    rows = b"".join(b"\0" + row.tobytes() for y, x, dy, dx in passes for row in deep[y::dy, x::dx])
    chunks = b"IHDR" + struct.pack(">2I5B", 37, 29, 16, 2, 0, 0, 1), b"IDAT" + zlib.compress(rows), b"IEND"
    body = b"".join(struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    open("interlaced16.png", "wb").write(b"\x89PNG\r\n\x1a\n" + body)
    keep("interlaced16.png", Image.open("interlaced16.png").convert("RGBA"))

    luma = Image.open("420.jpg")
    luma.draft("L", None)
    keep("luma.jpg", luma)
    keep("luma.png", Image.open("RGB.png").convert("L"))
    keep("luma.cmyk", Image.open("cmyk.jpg").convert("L"))
  )");
  const std::map<std::string, int64_t> channels = {
      {"420.jpg", 3},   {"444.jpg", 3},     {"progressive.jpg", 3}, {"grey.jpg", 1},
      {"cmyk.jpg", 3},  {"jpeg.png", 3},    {"1.png", 1},           {"L.png", 1},
      {"LA.png", 4},    {"P.png", 3},       {"RGB.png", 3},         {"RGBA.png", 4},
      {"keyed.png", 4}, {"trailed.jpg", 3}, {"grey16.png", 1},      {"interlaced16.png", 3}};
  for (const auto& [name, count] : channels) {
    EXPECT_EQ(read_image_header(file(name)).channels, count) << name;
    EXPECT_TRUE(matches(decode_all(file(name)), name, 0));
  }
  EXPECT_TRUE(matches(decode_all(file("420.jpg"), true), "luma.jpg", 0));
  EXPECT_TRUE(matches(decode_all(file("RGB.png"), true), "luma.png", 0));
  EXPECT_TRUE(matches(decode_all(file("cmyk.jpg"), true), "luma.cmyk", 0));
}

TEST_F(Image, ARegionHasThePixelsOfTheWhole) {
  pillow(R"(
    for name, mode, options in [("420", "RGB", {}), ("422", "RGB", {"subsampling": 1}), ("grey", "L", {}),
                                ("progressive", "RGB", {"progressive": True}), ("cmyk", "CMYK", {}),
                                ("restarts", "RGB", {"restart_marker_blocks": 3})]:
        photo(203, 149, mode).save(name, "JPEG", **options)
    photo(203, 149).save("png", "PNG")
  )");
  for (const char* name : {"420", "422", "grey", "progressive", "cmyk", "restarts", "png"}) {
    const std::string bytes = file(name);
    for (int64_t shrink = 1; shrink <= read_image_header(bytes).max_shrink; shrink *= 2) {
      const int64_t height = ceil_div(149, shrink);
      const int64_t width = ceil_div(203, shrink);
      std::vector<Pixel> all;
      std::vector<Pixel> part;
      const Pixels whole = decode_image(bytes, {{{0, height}, {0, width}}, shrink}, all);
      for (uint64_t trial = 0; trial < 100; ++trial) {
        const auto range = [&](uint64_t draw, int64_t extent) {
          const auto begin = static_cast<int64_t>(Random(trial).below(draw, extent));
          return Range{begin, begin + 1 + static_cast<int64_t>(Random(trial).below(draw + 1, extent - begin))};
        };
        const Region region = {range(0, height), range(2, width)};
        const Pixels cut = {&whole.row(region.rows.begin)[region.columns.begin], region.columns.size(), whole.stride};
        ASSERT_TRUE(agrees(planes(decode_image(bytes, {region, shrink}, part), region.rows.size(), 3),
                           planes(cut, region.rows.size(), 3), 0))
            << name << " shrunk by " << shrink << " in trial " << trial;
      }
    }
  }
}

TEST_F(Image, DamageIsAnErrorAndNeverASignal) {
  pillow(R"(
    photo(40, 30).save("jpeg", "JPEG")
    photo(40, 30).save("progressive", "JPEG", progressive=True)
    photo(40, 30).save("png", "PNG")
  )");
  for (const char* name : {"jpeg", "progressive", "png"}) {
    const std::string whole = file(name);
    for (size_t size = 0; size < whole.size(); ++size) {
      ASSERT_THROW(decode_all(whole.substr(0, size)), InputError) << name << " cut to " << size;
    }
    int refused = 0;
    for (uint64_t trial = 0; trial < 500; ++trial) {
      std::string changed = whole;
      changed[Random(trial).below(0, whole.size())] = static_cast<char>(Random(trial).bits(1));
      try {
        decode_all(changed);
      } catch (const InputError&) {
        ++refused;
      }
    }
    EXPECT_GT(refused, 50) << name;
  }
  std::string holed = file("jpeg");
  holed.erase(holed.size() - 200, 150);
  EXPECT_THAT([&] { decode_all(holed); }, refuses("the JPEG image cannot be decoded: Corrupt JPEG data"));
  EXPECT_THAT([&] { decode_all("<!DOCTYPE html>"); }, refuses("neither a JPEG nor a PNG image"));
}

TEST_F(Image, TooManyPixelsAreRefusedFromTheHeader) {
  pillow(R"(
    photo(40, 30).save("small", "JPEG")
    open("huge", "wb").write(open("small", "rb").read().replace(b"\x08\x00\x1e\x00\x28", b"\x08\x40\x00\x20\x01"))
  )");
  EXPECT_THAT([&] { read_image_header(file("huge")); }, refuses("it is 8193×16384 pixels; the limit is 134217728"));
}

}  // namespace
}  // namespace convoy::test
