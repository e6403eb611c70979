#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/range.h"
#include "data/sources/byte_stream.h"

// Tar archives: ustar, with GNU's and pax's ways to give long names and large sizes.

namespace convoy {

struct TarMember {
  std::string name;
  int64_t start = 0;     ///< Of its first header, in the stream.
  Range content;         ///< In the stream.
  bool is_link = false;  ///< Or anything else whose content is not simply there, such as a sparse file.
};

bool starts_tar(std::string_view head);

/// The members of an archive, but for folders. Errors are InputErrors.
class TarReader {
 public:
  explicit TarReader(ByteStream& stream) : stream_(stream) {}

  /// Leaves the stream at the member's content, which the caller may read. Reads on past the blocks of zeros that end
  /// an archive, since another may follow.
  std::optional<TarMember> next();
  /// Whether the last block was one of those zeros.
  bool is_complete() const { return after_zeros_; }

 private:
  std::string read_extension(int64_t size);

  ByteStream& stream_;
  int64_t next_header_ = 0;
  bool after_zeros_ = false;
};

/// Appends a file to an archive. Its name has at most 100 bytes.
void append_tar_member(std::string& archive, std::string_view name, std::string_view content);
void append_tar_end(std::string& archive);

}  // namespace convoy
