#include "data/sources/npy_header.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cstring>

#include "core/error.h"

namespace convoy {
namespace {

[[noreturn]] void refuse_header() { throw InputError("its header is damaged"); }

std::string_view skip(std::string_view text, std::string_view characters) {
  return text.substr(std::min(text.find_first_not_of(characters), text.size()));
}

/// What follows the key in {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }.
std::string_view value_of(std::string_view header, std::string_view key) {
  const size_t found = header.find(key);
  if (found == std::string_view::npos) refuse_header();
  return skip(header.substr(found + key.size()), "'\": ");
}

NumberType parse_type(std::string_view text) {
  if (text.starts_with('[')) throw InputError("holds records with fields; save each field as an array of its own");
  const std::string_view name = text.substr(0, text.find_first_of("'\""));
  const std::string_view code = skip(name, "<>|=");
  NumberType type{.bytes = code.size() == 2 ? code[1] - '0' : 0,
                  .order = name.starts_with('>') ? std::endian::big : std::endian::little};
  if (code.starts_with('i')) {
    type.kind = NumberType::Kind::signed_integer;
  } else if (code.starts_with('u') || code.starts_with('b')) {
    type.kind = NumberType::Kind::unsigned_integer;
  } else if (!code.starts_with('f')) {
    type.bytes = 0;
  }
  if (!type.is_valid()) {
    throw InputError("has dtype {:?}, but only booleans, integers and floats of up to 64 bits can be read",
                     name.substr(0, 20));
  }
  return type;
}

Shape parse_shape(std::string_view text) {
  if (!text.starts_with('(')) refuse_header();
  std::vector<int64_t> dims;
  for (text = skip(text.substr(1), " "); !text.starts_with(')');) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), dims.emplace_back());
    if (error != std::errc()) refuse_header();
    text = skip(text.substr(end - text.data()), "L, ");  // Python 2 wrote 3L.
  }
  return Shape(std::move(dims));
}

}  // namespace

NpyHeader NpyHeader::parse(std::string_view head) {
  auto take = [&, at = kSignature.size()](size_t count) mutable {
    if (at + count > head.size()) throw InputError("is cut short, within its header");
    return head.substr(std::exchange(at, at + count), count);
  };
  const char version = take(2)[0];
  if (version < 1 || version > 3) throw InputError(".npy version {:d} is not supported", version);
  const std::string_view length_bytes = take(version == 1 ? 2 : 4);
  uint32_t length = 0;
  std::memcpy(&length, length_bytes.data(), length_bytes.size());
  const int64_t size = std::ssize(kSignature) + 2 + std::ssize(length_bytes) + length;
  if (size > kMaxBytes) throw InputError("claims a header of {} bytes; the limit is {}", size, kMaxBytes);

  const std::string_view text = take(length);
  const std::string_view order = value_of(text, "fortran_order");
  if (!order.starts_with("True") && !order.starts_with("False")) refuse_header();
  return {.type = parse_type(value_of(text, "descr")),
          .column_major = order.starts_with("True"),
          .shape = parse_shape(value_of(text, "shape")),
          .size = size};
}

std::string NpyHeader::encode(int64_t spare) const {
  constexpr int64_t kAlignment = 64;
  constexpr int64_t kFrontBytes = std::ssize(kSignature) + 4;
  const char kind = type.kind == NumberType::Kind::real             ? 'f'
                    : type.kind == NumberType::Kind::signed_integer ? 'i'
                                                                    : 'u';
  std::string text = fmt::format("{{'descr': '<{}{}', 'fortran_order': False, 'shape': ({}{}), }}", kind, type.bytes,
                                 fmt::join(shape.dims(), ", "), shape.rank() == 1 ? "," : "");
  text.resize(round_up(kFrontBytes + std::ssize(text) + spare + 1, kAlignment) - kFrontBytes, ' ');
  text.back() = '\n';
  return std::string(kSignature) + '\1' + '\0' + static_cast<char>(text.size()) + static_cast<char>(text.size() >> 8) +
         text;
}

void NpyHeader::expect_file_size(int64_t bytes) const {
  if (const int64_t needed = size + shape.elements() * type.bytes; bytes < needed) {
    throw InputError("is cut short: it has {} bytes, but an array of shape {} needs {}", bytes, shape, needed);
  }
}

int64_t row_major_index(int64_t index, const Shape& shape) {
  int64_t result = 0;
  for (const int64_t extent : shape.dims()) {
    result = result * extent + index % extent;
    index /= extent;
  }
  return result;
}

}  // namespace convoy
