#include "storage/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cctype>
#include <cstdint>
#include <utility>

namespace convoy {
namespace {

/// Tells by the byte order mark or, without one, by the zero half of a first character that is ASCII.
std::optional<std::endian> utf16_order(std::string_view bytes) {
  if (bytes.size() < 2) return std::nullopt;
  if (bytes.starts_with("\xFF\xFE") || (bytes[0] != 0 && bytes[1] == 0)) return std::endian::little;
  if (bytes.starts_with("\xFE\xFF") || (bytes[0] == 0 && bytes[1] != 0)) return std::endian::big;
  return std::nullopt;
}

void append_utf8(std::string& text, uint32_t code) {
  constexpr std::array<uint32_t, 4> kLeads{0, 0xC0, 0xE0, 0xF0};
  const int followers = (code >= 0x80 ? 1 : 0) + (code >= 0x800 ? 1 : 0) + (code >= 0x10000 ? 1 : 0);
  text += static_cast<char>(kLeads[followers] | code >> (6 * followers));
  for (int i = followers - 1; i >= 0; --i) text += static_cast<char>(0x80 | (code >> (6 * i) & 0x3F));
}

std::string from_utf16(std::string_view bytes, std::endian order) {
  const size_t high = order == std::endian::big ? 0 : 1;
  const auto unit = [&](size_t at) -> uint32_t {
    return static_cast<uint8_t>(bytes[at + high]) << 8 | static_cast<uint8_t>(bytes[at + 1 - high]);
  };
  std::string text;
  for (size_t at = 0; at + 1 < bytes.size(); at += 2) {
    uint32_t code = unit(at);
    if (const bool starts_pair = code >> 10 == 0xD800 >> 10; starts_pair && at + 3 < bytes.size()) {
      at += 2;
      code = 0x10000 + ((code & 0x3FF) << 10 | (unit(at) & 0x3FF));
    }
    append_utf8(text, code);
  }
  return text;
}

/// A .caffemodel has many control characters near its start: the tags and lengths of its first fields. A stray one, or
/// a terminal's colour codes, leave a file text, so that the error can name the line.
bool is_binary(std::string_view text) {
  const auto is_control = [](unsigned char c) { return c < ' ' && c != '\x1B' && std::isspace(c) == 0; };
  return std::ranges::count_if(text.substr(0, 512), is_control) > 3;
}

std::string with_plain_line_ends(std::string_view text) {
  std::string plain;
  plain.reserve(text.size());
  for (size_t i = 0; i < text.size(); ++i) {
    if (!text.substr(i).starts_with("\r\n")) plain += text[i] == '\r' ? '\n' : text[i];
  }
  return plain;
}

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

std::optional<std::string> decode_text(std::string text) {
  if (const auto order = utf16_order(text)) text = from_utf16(text, *order);
  while (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  if (const size_t last = text.find_last_not_of(kEndPadding); last != std::string::npos) text.resize(last + 1);
  if (is_binary(text)) return std::nullopt;
  return with_plain_line_ends(text);
}

bool is_utf8(std::string_view text) {
  while (const size_t length = utf8_length(text)) text.remove_prefix(length);
  return text.empty();
}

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

std::optional<std::string_view> find_lookalike(std::string_view text) {
  constexpr std::string_view kQuote = "a typographic quotation mark; replace it with a plain one";
  constexpr std::string_view kSpace = "a no-break or wide space; replace it with a plain one";
  constexpr std::string_view kDash = "a typographic dash; replace it with a plain minus sign";
  constexpr std::string_view kInvisible = "an invisible character, such as a zero-width space; retype the line";
  constexpr auto kLookalikes = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"\u2018", kQuote},
      {"\u2019", kQuote},
      {"\u201C", kQuote},
      {"\u201D", kQuote},
      {"\u201E", kQuote},
      {"\u00A0", kSpace},
      {"\u202F", kSpace},
      {"\u3000", kSpace},
      {"\u2013", kDash},
      {"\u2212", kDash},
      {"\u200B", kInvisible},
      {"\uFEFF", kInvisible},
      {"\uFF1A", "a full-width colon; replace it with a plain one"},
  });
  for (; !text.empty(); text.remove_prefix(1)) {
    for (const auto& [character, name] : kLookalikes) {
      if (text.starts_with(character)) return name;
    }
  }
  return std::nullopt;
}

}  // namespace convoy
