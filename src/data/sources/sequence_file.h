#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "data/arrow/module.h"
#include "data/sources/byte_stream.h"

namespace convoy {

/// How a SequenceFile of Hadoop's, of version 6, holds its pairs of BytesWritable. After its header come units: a pair,
/// whose value may be compressed, or a compressed block of pairs. Errors are InputErrors.
struct SequenceFormat {
  static constexpr std::string_view kSignature = "SEQ";

  /// For each unit of a file.
  struct Index {
    std::vector<int64_t>& starts;
    std::vector<int64_t>& pairs;  ///< Only for blocks. A unit that is damaged counts as one.
  };

  std::optional<Codec> codec;
  bool has_blocks = false;

  bool operator==(const SequenceFormat&) const = default;

  /// Reads up to the marker that ends the header.
  static SequenceFormat read_header(ByteStream& file);
  /// Reads from there to the end. After an error, all but the last unit are whole.
  void index(ByteStream& file, const Index& units) const;

  /// Each gives pairs as the serialized key followed by the serialized value. The first may overwrite `scratch`, in
  /// which the unit lies.
  std::string_view pair_in(std::string_view unit, std::string& scratch) const;
  void unpack_block(std::string_view unit, const std::function<void(std::string_view pair)>& take) const;
};

}  // namespace convoy
