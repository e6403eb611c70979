#pragma once

#include <cstdint>
#include <string_view>

#include "core/error.h"

namespace convoy {

/// Reads protobuf's wire format in place. What it returns views the bytes that it was given.
class WireReader {
 public:
  enum class Type : uint8_t { varint = 0, fixed64 = 1, delimited = 2, fixed32 = 5 };

  struct Field {
    uint64_t number = 0;
    Type type = Type::varint;
    uint64_t integer = 0;      ///< Of a varint.
    std::string_view payload;  ///< Of the other types.
  };

  /// `complaint` is the message of the InputError for bytes that are cut short or damaged.
  WireReader(std::string_view bytes, std::string_view complaint) : rest_(bytes), complaint_(complaint) {}

  bool at_end() const { return rest_.empty(); }
  [[noreturn]] void refuse() const { throw InputError("{}", complaint_); }

  std::string_view take(uint64_t count) {
    if (count > rest_.size()) refuse();
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  uint8_t take_byte() { return static_cast<uint8_t>(take(1)[0]); }

  uint64_t take_varint() {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const uint8_t piece = take_byte();
      value |= uint64_t{piece & 0x7fU} << shift;
      if (piece < 0x80) return value;
    }
    refuse();
  }

  Field take_field() {
    const uint64_t tag = take_varint();
    Field field{.number = tag >> 3, .type = static_cast<Type>(tag & 7)};
    if (field.number == 0) refuse();
    switch (field.type) {
      case Type::varint:
        field.integer = take_varint();
        break;
      case Type::fixed64:
        field.payload = take(8);
        break;
      case Type::delimited:
        field.payload = take(take_varint());
        break;
      case Type::fixed32:
        field.payload = take(4);
        break;
      default:
        refuse();
    }
    return field;
  }

 private:
  std::string_view rest_;
  std::string_view complaint_;
};

}  // namespace convoy
