#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "core/error.h"
#include "core/range.h"
#include "core/shape.h"
#include "storage/input_file.h"
#include "storage/number_type.h"

namespace convoy {

/// Text by key, in UTF-8: other bytes are stored as U+FFFD. Keys that start with "convoy." are taken.
using Metadata = std::map<std::string, std::string>;

/// A file is cut short, or holds what its format or its checksums rule out.
class DamagedFile : public InputError {
 public:
  using InputError::InputError;
};

/// The front of a safetensors file: a little-endian 64-bit length, then that much JSON. The tensors' bytes follow.
struct SafetensorsHeader {
  static constexpr int kVersion = 1;  ///< Of what Convoy adds to the format.
  static constexpr int64_t kMaxBytes = 32 << 20;

  struct Entry {
    std::string type;  ///< "F32", "BF16", "I64" and so on.
    Shape shape;
    Range bytes;           ///< Counted from the end of the header.
    std::string checksum;  ///< Empty in another program's file.

    /// None for complex numbers and floats of under 16 bits.
    std::optional<NumberType> number_type() const;
  };

  std::map<std::string, Entry> tensors;
  Metadata metadata;
  std::string checksum;  ///< Of all of the above, and so of the file.
  int64_t size = 0;      ///< In bytes, length included.

  /// Checks that the tensors fill the rest of the file exactly.
  static SafetensorsHeader read(const InputFile& file);
  std::string compute_checksum() const;
  /// The length does not depend on the checksums' digits.
  std::string encode() const;
};

/// A name or a text as a header gives it back.
std::string as_utf8(const std::string& text);

}  // namespace convoy
