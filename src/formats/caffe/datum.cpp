#include "formats/caffe/datum.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/error.h"
#include "core/shape.h"
#include "storage/wire_reader.h"

// Protobuf's own parser would copy the pixels of every record, so this reads the wire format in place.

namespace convoy::caffe {
namespace {

static_assert(std::endian::native == std::endian::little, "floats are copied from the wire as they are");

enum FieldNumber : uint8_t { kChannels = 1, kHeight, kWidth, kData, kLabel, kFloatData, kEncoded };

using Field = WireReader::Field;
using Type = WireReader::Type;

constexpr std::string_view kComplaint = "it is not a Caffe Datum, or it is damaged";

/// Floats come one a field, or packed.
bool holds_floats(const Field& field) {
  return field.number == kFloatData && (field.type == Type::fixed32 || field.type == Type::delimited);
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
  for (WireReader reader(record, kComplaint); !reader.at_end();) {
    const Field field = reader.take_field();
    if (holds_floats(field)) {
      if (field.payload.size() % sizeof(float) != 0) reader.refuse();
      floats += field.payload.size() / sizeof(float);
    } else if (field.type == Type::delimited && field.number == kData) {
      datum.bytes = field.payload;
    } else if (field.type == Type::varint) {
      const auto integer = static_cast<int32_t>(field.integer);
      if (field.number <= kWidth) datum.dims[field.number - kChannels] = integer;
      if (field.number == kLabel) datum.label = integer;
      if (field.number == kEncoded) datum.encoded = integer != 0;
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
  for (WireReader reader(record, kComplaint); !reader.at_end();) {
    if (const Field field = reader.take_field(); holds_floats(field)) {
      std::memcpy(room.data(), field.payload.data(), field.payload.size());
      room = room.subspan(field.payload.size());
    }
  }
}

}  // namespace convoy::caffe
