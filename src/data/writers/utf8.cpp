#include <fmt/format.h>

#include <algorithm>

#include "data/writers/writers.h"

namespace convoy {
namespace {

/// The length of the character that the bytes begin with, or zero if it is not well formed (Unicode, table 3-7).
size_t utf8_length(std::string_view bytes) {
  const auto within = [&](size_t i, int low, int high) {
    return i < bytes.size() && static_cast<unsigned char>(bytes[i]) >= low &&
           static_cast<unsigned char>(bytes[i]) <= high;
  };
  const auto continues = [&](size_t i) { return within(i, 0x80, 0xbf); };
  const auto second_within = [&](int low_lead, int low, int high_lead, int high) {
    return within(1, within(0, low_lead, low_lead) ? low : 0x80, within(0, high_lead, high_lead) ? high : 0xbf);
  };
  if (within(0, 0, 0x7f)) return 1;
  if (within(0, 0xc2, 0xdf) && continues(1)) return 2;
  if (within(0, 0xe0, 0xef) && second_within(0xe0, 0xa0, 0xed, 0x9f) && continues(2)) return 3;
  if (within(0, 0xf0, 0xf4) && second_within(0xf0, 0x90, 0xf4, 0x8f) && continues(2) && continues(3)) return 4;
  return 0;
}

}  // namespace

std::string escape_non_utf8(std::string_view bytes) {
  std::string text;
  while (!bytes.empty()) {
    const size_t length = utf8_length(bytes);
    if (length == 0) text += fmt::format("\\x{:02x}", static_cast<unsigned char>(bytes.front()));
    text += bytes.substr(0, length);
    bytes.remove_prefix(std::max<size_t>(1, length));
  }
  return text;
}

}  // namespace convoy
