#include "core/random.h"

#include <array>
#include <cmath>

namespace convoy {
namespace {

double density(double x) { return std::exp(-x * x / 2); }

/// Marsaglia and Tsang's ziggurat (2000): layers of equal area that cover the density's right half. Layer i reaches to
/// edges[i], and lies wholly under the density up to edges[i + 1]. The excess of the lowest stands for the tail.
constexpr int kLayers = 256;
constexpr double kTailStart = 3.6541528853610088;
constexpr double kLayerArea = 0.00492867323399;

std::array<float, kLayers + 1> find_edges() {
  std::array<float, kLayers + 1> edges{static_cast<float>(kLayerArea / density(kTailStart))};
  double edge = kTailStart;
  for (int i = 1; i < kLayers; ++i) {
    edges[i] = static_cast<float>(edge);
    if (i + 1 < kLayers) edge = std::sqrt(-2 * std::log(kLayerArea / edge + density(edge)));
  }
  return edges;
}

float draw_from_tail(const Random& random) {
  for (uint64_t counter = 0;; counter += 2) {
    const double x = -std::log(1 - random.uniform(counter)) / kTailStart;
    if (x * x < -2 * std::log(1 - random.uniform(counter + 1))) return static_cast<float>(kTailStart + x);
  }
}

}  // namespace

Random Random::fork(std::string_view purpose) const {
  Random result = fork(purpose.size());
  for (const char c : purpose) result = result.fork(static_cast<unsigned char>(c));
  return result;
}

float Random::normal(uint64_t counter) const {
  static const auto edges = find_edges();
  for (uint64_t draw = bits(counter);;) {
    const uint64_t layer = draw % kLayers;
    const float x = static_cast<float>(static_cast<int64_t>(draw) >> 32) * 0x1p-31F * edges[layer];
    if (std::abs(x) < edges[layer + 1]) return x;  // 98.5% of the draws.

    const Random more(draw);
    if (layer == 0) return std::copysign(draw_from_tail(more), x);
    if (std::lerp(density(edges[layer]), density(edges[layer + 1]), more.uniform(0)) < density(x)) return x;
    draw = more.bits(1);
  }
}

}  // namespace convoy
