#include "formats/caffe/text.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cctype>
#include <cstdint>
#include <utility>

#include "core/error.h"
#include "core/words.h"
#include "storage/input_file.h"

namespace convoy::caffe {
namespace {

/// Stops a little beyond the limit.
std::string read_bytes(const std::filesystem::path& file) { return InputFile(file).head(kMaxTextBytes + 1); }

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

}  // namespace

std::optional<std::string> read_text(const std::filesystem::path& file) {
  std::string bytes = read_bytes(file);
  const bool too_large = bytes.size() > kMaxTextBytes;
  std::optional<std::string> text = decode_text(std::move(bytes));
  if (text && too_large) throw InputError("{}: it is beyond the limit of {} MiB", file.string(), kMaxTextBytes >> 20);
  return text;
}

std::optional<std::string> decode_text(std::string text) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  constexpr std::string_view kPadding("\0\x1A", 2);  // What some Windows programs leave at the end of a file.

  if (const auto order = utf16_order(text)) text = from_utf16(text, *order);
  while (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  if (const size_t last = text.find_last_not_of(kPadding); last != std::string::npos) text.resize(last + 1);
  if (is_binary(text)) return std::nullopt;
  return with_plain_line_ends(text);
}

bool is_utf8(std::string_view text) {
  constexpr std::array<uint32_t, 5> kLeast{0, 0, 0x80, 0x800, 0x10000};
  while (!text.empty()) {
    const auto lead = static_cast<uint8_t>(text.front());
    const size_t ones = std::countl_one(lead);
    if (ones == 1 || ones > 4 || ones > text.size()) return false;
    uint32_t code = lead & (0x7F >> ones);
    for (size_t i = 1; i < ones; ++i) {
      if ((text[i] & 0xC0) != 0x80) return false;
      code = code << 6 | (text[i] & 0x3F);
    }
    if (code < kLeast[ones] || code > 0x10FFFF || (code >= 0xD800 && code < 0xE000)) return false;
    text.remove_prefix(std::max<size_t>(ones, 1));
  }
  return true;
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

bool same_word(std::string_view a, std::string_view b) {
  const auto folded = [](std::string_view name) {
    std::string word = lower_case(name);
    std::erase(word, '_');
    return word;
  };
  return folded(a) == folded(b);
}

}  // namespace convoy::caffe
