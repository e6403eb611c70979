#include "data/sources/tar_file.h"

#include <algorithm>

#include "core/error.h"
#include "core/shape.h"
#include "core/words.h"

namespace convoy {
namespace {

constexpr int64_t kBlockBytes = 512;
constexpr int64_t kMaxExtensionBytes = 1 << 20;
constexpr int64_t kMaxSize = int64_t{1} << 56;

// The fields of a header.
constexpr Range kName{0, 100};
constexpr Range kMode{100, 108};
constexpr Range kSize{124, 136};
constexpr Range kChecksum{148, 156};
constexpr size_t kType = 156;
constexpr Range kMagic{257, 265};
constexpr Range kPrefix{345, 500};

constexpr std::string_view kPosixMagic(
    "ustar\0"
    "00",
    8);

std::string_view field(std::string_view header, Range range) { return header.substr(range.begin, range.size()); }
std::string_view before_null(std::string_view text) { return text.substr(0, text.find('\0')); }

/// Negative if it is no number.
int64_t parse_number(std::string_view digits, int base) {
  const int64_t value = as_number<int64_t>(digits, base).value_or(-1);
  return value <= kMaxSize ? value : -1;
}

/// Octal, or GNU's base 256 for what does not fit.
int64_t parse_field(std::string_view text) {
  if (text[0] != '\x80') return parse_number(trimmed(before_null(text)), 8);
  int64_t value = 0;
  for (const char byte : text.substr(1)) {
    if (value > kMaxSize >> 8) return -1;
    value = value << 8 | static_cast<uint8_t>(byte);
  }
  return value;
}

int64_t checksum_of(std::string_view header) {
  int64_t sum = 0;
  for (int64_t i = 0; i < kBlockBytes; ++i) sum += kChecksum.contains(i) ? ' ' : static_cast<uint8_t>(header[i]);
  return sum;
}

std::string name_in(std::string_view header) {
  const std::string_view name = before_null(field(header, kName));
  const std::string_view prefix = field(header, kMagic) == kPosixMagic ? before_null(field(header, kPrefix)) : "";
  return prefix.empty() ? std::string(name) : fmt::format("{}/{}", prefix, name);
}

/// What earlier headers say of the next member.
struct Overrides {
  std::string name;
  std::optional<int64_t> size;
  bool is_sparse = false;

  /// Each record is "LENGTH KEY=VALUE\n", and its length counts all of that.
  void add_pax(std::string_view records) {
    while (!records.empty() && records[0] != '\0') {
      const size_t blank = records.find(' ');
      const size_t equals = records.find('=');
      const int64_t length = parse_number(records.substr(0, blank), 10);
      if (length < 0 || length > std::ssize(records) || blank >= equals || equals >= static_cast<size_t>(length) ||
          records[length - 1] != '\n') {
        throw InputError("a pax header is damaged");
      }
      const std::string_view key = records.substr(blank + 1, equals - blank - 1);
      const std::string_view value = records.substr(equals + 1, length - equals - 2);
      if (key == "path") name = value;
      if (key == "size") size = parse_number(value, 10);
      is_sparse |= key.starts_with("GNU.sparse");
      records.remove_prefix(length);
    }
  }
};

}  // namespace

bool starts_tar(std::string_view head) {
  return std::ssize(head) >= kBlockBytes && parse_field(field(head, kChecksum)) == checksum_of(head);
}

std::string TarReader::read_extension(int64_t size) {
  if (size > kMaxExtensionBytes) throw InputError("a header has {} bytes; the limit is {}", size, kMaxExtensionBytes);
  return stream_.read(size);
}

std::optional<TarMember> TarReader::next() {
  Overrides overrides;
  for (int64_t start = next_header_;;) {
    const int64_t offset = next_header_;
    const bool reached = stream_.skip(offset - stream_.offset());
    const std::string header = stream_.read(kBlockBytes);
    if (reached && header.empty()) return std::nullopt;
    if (std::ssize(header) < kBlockBytes) throw InputError("is cut short, at byte {}", stream_.offset());
    next_header_ += kBlockBytes;
    after_zeros_ = header.find_first_not_of('\0') == std::string::npos;
    if (after_zeros_) continue;

    const char type = header[kType];
    const bool is_extension = is_among(std::string_view(&type, 1), std::array{"x", "g", "L", "K"});
    const int64_t size = overrides.size && !is_extension ? *overrides.size : parse_field(field(header, kSize));
    if (!starts_tar(header) || size < 0) throw InputError("the header at byte {} is damaged", offset);
    const bool has_content = type < '1' || type > '6';
    const Range content{next_header_, next_header_ + (has_content ? size : 0)};
    next_header_ = round_up(content.end, kBlockBytes);

    if (type == 'x') overrides.add_pax(read_extension(size));
    if (type == 'L') overrides.name = before_null(read_extension(size));
    if (is_extension) continue;
    std::string name = overrides.name.empty() ? name_in(header) : overrides.name;
    if (type != '5' && !name.ends_with('/')) {
      const bool is_file = (type == '0' || type == '\0' || type == '7') && !overrides.is_sparse;
      return TarMember{.name = std::move(name), .start = start, .content = content, .is_link = !is_file};
    }
    overrides = {};
    start = next_header_;
  }
}

void append_tar_member(std::string& archive, std::string_view name, std::string_view content) {
  std::string header(kBlockBytes, '\0');
  const auto put = [&](Range range, std::string_view text) { text.copy(&header[range.begin], range.size()); };
  put(kName, name);
  put(kMode, "0000644");
  put(kSize, fmt::format("{:011o}", content.size()));
  put(kMagic, kPosixMagic);
  header[kType] = '0';
  put(kChecksum, fmt::format("{:07o}", checksum_of(header)));
  archive.append(header).append(content).append(round_up(std::ssize(content), kBlockBytes) - content.size(), '\0');
}

void append_tar_end(std::string& archive) { archive.append(2 * kBlockBytes, '\0'); }

}  // namespace convoy
