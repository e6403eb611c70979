#pragma once

#include "data/net_fixture.h"
#include "data/reader.h"

namespace convoy::test {

struct ImageFixture : NetFixture {
  /// Runs a script that has Pillow, photo() to make an image, and keep() to write what a sample must hold.
  void pillow(std::string_view script) const {
    constexpr std::string_view kPrelude = R"(
    import io, os
    from PIL import Image
    def photo(width, height, mode="RGB", grain=20):
        coarse = Image.fromarray(rng.integers(0, 256, (4, 5, 4), "u1"), "CMYK").resize((width, height), Image.BICUBIC)
        pixels = (np.asarray(coarse) + rng.normal(0, grain, (height, width, 4))).clip(0, 255).astype("u1")
        if mode in ("RGBA", "CMYK"):
            return Image.frombytes(mode, (width, height), pixels.tobytes())
        return Image.fromarray(pixels[..., :3]).convert(mode)
    def save(image, name, **options):
        os.makedirs(os.path.dirname(name), exist_ok=True)
        image.save(name, **options)
        return Image.open(name)
    def keep(name, pixels):
        np.atleast_3d(pixels).transpose(2, 0, 1).astype("f4").tofile(name + ".expected")
    )";
    python(fmt::format("{}{}", kPrelude, script));
  }

  static Net with(const Transform& transform) {
    Net net = classifier();
    net.feeds[0].transform = transform;
    return net;
  }

  static std::vector<float> sample(const Dataset& data, int64_t row, Phase phase = Phase::test, uint64_t seed = 0) {
    std::vector<float> values(data.inputs()[0].shape.elements(), NAN);
    float label = 0;
    Reader(data).read(row, std::array{std::span(values), std::span(&label, 1)}, phase, Random(seed));
    return values;
  }

  /// Whether the values are within so many grey levels of what keep() wrote.
  testing::AssertionResult matches(const std::vector<float>& values, const std::string& name, double levels) const {
    const std::vector<float> kept = expected(name);
    if (kept.empty()) return testing::AssertionFailure() << "nothing was kept for " << name;
    return agrees(values, kept, levels / std::ranges::max(kept)) << " in " << name;
  }
};

}  // namespace convoy::test
