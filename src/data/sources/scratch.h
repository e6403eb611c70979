#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace convoy {

/// The first `count` bytes of a thread's scratch space, which grows if need be and never shrinks.
inline std::span<char> room_in(std::string& scratch, int64_t count) {
  if (std::ssize(scratch) < count) scratch.resize(count);
  return std::span(scratch).first(count);
}

}  // namespace convoy
