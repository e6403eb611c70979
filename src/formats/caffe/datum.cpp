#include "formats/caffe/datum.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/error.h"
#include "core/shape.h"

// Protobuf's own parser would copy the pixels of every record, so this reads the wire format in place.

namespace convoy::caffe {
namespace {

static_assert(std::endian::native == std::endian::little, "floats are copied from the wire as they are");

enum FieldNumber : uint8_t { kChannels = 1, kHeight, kWidth, kData, kLabel, kFloatData, kEncoded };
enum WireType : uint8_t { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };

struct Field {
  uint64_t number = 0;
  uint64_t wire_type = 0;
  int32_t integer = 0;       ///< Of a varint.
  std::string_view payload;  ///< Of the other types.
};

[[noreturn]] void refuse() { throw InputError("it is not a Caffe Datum, or it is damaged"); }

uint64_t take_varint(std::string_view& rest) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64 && !rest.empty(); shift += 7) {
    const auto byte = static_cast<uint8_t>(rest.front());
    rest.remove_prefix(1);
    value |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return value;
  }
  refuse();
}

Field take_field(std::string_view& rest) {
  const uint64_t tag = take_varint(rest);
  Field field{.number = tag >> 3, .wire_type = tag & 7};
  uint64_t size = 0;
  switch (field.wire_type) {
    case kVarint:
      field.integer = static_cast<int32_t>(take_varint(rest));
      break;
    case kFixed64:
      size = 8;
      break;
    case kDelimited:
      size = take_varint(rest);
      break;
    case kFixed32:
      size = 4;
      break;
    default:
      refuse();
  }
  if (field.number == 0 || size > rest.size()) refuse();
  field.payload = rest.substr(0, size);
  rest.remove_prefix(size);
  return field;
}

/// Floats come one a field, or packed.
bool holds_floats(const Field& field) {
  return field.number == kFloatData && (field.wire_type == kFixed32 || field.wire_type == kDelimited);
}

void check_size(const Datum& datum, size_t floats) {
  if (datum.encoded) {
    if (datum.bytes.empty()) throw InputError("it is marked as an encoded image, but has no data");
    return;
  }
  const auto [channels, height, width] = datum.dims;
  if (std::ranges::min(datum.dims) < 1 || channels * height > Shape::kMaxElements / width) {
    throw InputError("it is not a Caffe Datum, or has the impossible shape [{}, {}, {}]", channels, height, width);
  }
  const size_t present = datum.bytes.empty() ? floats : datum.bytes.size();
  if (present != static_cast<size_t>(datum.elements())) {
    throw InputError("it has {} values, but its shape [{}, {}, {}] needs {}", present, channels, height, width,
                     datum.elements());
  }
}

}  // namespace

Datum parse_datum(std::string_view record) {
  Datum datum{.record = record};
  size_t floats = 0;
  for (std::string_view rest = record; !rest.empty();) {
    const Field field = take_field(rest);
    if (holds_floats(field)) {
      if (field.payload.size() % sizeof(float) != 0) refuse();
      floats += field.payload.size() / sizeof(float);
    } else if (field.wire_type == kDelimited && field.number == kData) {
      datum.bytes = field.payload;
    } else if (field.wire_type == kVarint) {
      if (field.number <= kWidth) datum.dims[field.number - kChannels] = field.integer;
      if (field.number == kLabel) datum.label = field.integer;
      if (field.number == kEncoded) datum.encoded = field.integer != 0;
    }
  }
  check_size(datum, floats);
  return datum;
}

void Datum::copy_to(std::span<float> out) const {
  if (!bytes.empty()) {
    std::ranges::transform(bytes, out.begin(), [](char byte) { return static_cast<uint8_t>(byte); });
    return;
  }
  std::span<std::byte> room = std::as_writable_bytes(out);
  for (std::string_view rest = record; !rest.empty();) {
    if (const Field field = take_field(rest); holds_floats(field)) {
      std::memcpy(room.data(), field.payload.data(), field.payload.size());
      room = room.subspan(field.payload.size());
    }
  }
}

}  // namespace convoy::caffe
