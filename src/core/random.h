#pragma once

#include <cstdint>
#include <string_view>

namespace convoy {

/// A counter-based generator: every draw is a pure function of a key and a counter. There is no state to save, and a
/// draw does not depend on which thread or rank makes it. The function is SplitMix64's (Steele, Lea and Flood, 2014).
///
///     Random(seed).fork("mirror").fork(position).below(0, 2)
class Random {
 public:
  explicit constexpr Random(uint64_t seed) : key_(mix(seed + kGolden)) {}

  /// An independent generator for one purpose, sample or epoch.
  constexpr Random fork(uint64_t index) const { return Random(key_ ^ mix(index)); }
  Random fork(std::string_view purpose) const;

  constexpr uint64_t bits(uint64_t counter) const { return mix(key_ + counter * kGolden); }
  /// Uniform in [0, 1).
  constexpr float uniform(uint64_t counter) const { return static_cast<float>(bits(counter) >> 40) * 0x1p-24F; }
  /// Uniform in [0, bound).
  constexpr uint64_t below(uint64_t counter, uint64_t bound) const {
    return static_cast<uint64_t>((static_cast<__uint128_t>(bits(counter)) * bound) >> 64);
  }
  /// Normal, with mean 0 and deviation 1.
  float normal(uint64_t counter) const;

 private:
  static constexpr uint64_t kGolden = 0x9e3779b97f4a7c15;

  static constexpr uint64_t mix(uint64_t x) {
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
    return x ^ (x >> 31);
  }

  uint64_t key_;
};

}  // namespace convoy
