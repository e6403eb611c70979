#include "core/random.h"

#include <cmath>
#include <numbers>

namespace convoy {

Random Random::fork(std::string_view purpose) const {
  Random result = fork(purpose.size());
  for (const char c : purpose) result = result.fork(static_cast<unsigned char>(c));
  return result;
}

float Random::normal(uint64_t counter) const {
  // Box and Muller's transform, on the two halves of one draw.
  const uint64_t draw = bits(counter);
  const float radius = static_cast<float>((draw >> 40) + 1) * 0x1p-24F;
  const float turn = static_cast<float>(draw & 0xffffff) * 0x1p-24F;
  return std::sqrt(-2 * std::log(radius)) * std::cos(2 * std::numbers::pi_v<float> * turn);
}

}  // namespace convoy
