// Arrow's codecs, for formats that are not Arrow's.

#include <arrow/util/compression.h>

#include <algorithm>
#include <array>

#include "data/arrow/library/library.h"

namespace convoy {
namespace {

const uint8_t* unsigned_bytes(std::string_view bytes) { return reinterpret_cast<const uint8_t*>(bytes.data()); }

/// Makes `bytes` longer, and returns the new part.
uint8_t* extend(std::string& bytes, int64_t count) {
  bytes.resize(bytes.size() + count);
  return reinterpret_cast<uint8_t*>(bytes.data() + bytes.size() - count);
}

/// Several streams may follow each other.
void decompress_streams(arrow::util::Decompressor& stream, std::string_view packed, int64_t limit, std::string& bytes) {
  constexpr int64_t kLeastRoom = 1 << 12;
  for (int64_t done = 0; !packed.empty() || !stream.IsFinished();) {
    if (stream.IsFinished()) check(stream.Reset());
    const int64_t room = std::min(std::max({kLeastRoom, done, std::ssize(packed)}), limit - done + 1);
    const auto step = checked(stream.Decompress(std::ssize(packed), unsigned_bytes(packed), room, extend(bytes, room)));
    bytes.resize(bytes.size() - room + step.bytes_written);
    packed.remove_prefix(step.bytes_read);
    done += step.bytes_written;
    if (done > limit) throw InputError("it unpacks to more than the limit of {} bytes", limit);
    if (step.bytes_read + step.bytes_written == 0 && !stream.IsFinished())
      throw InputError("its packed data are cut short");
  }
}

}  // namespace

void decompress(Codec codec, std::string_view packed, int64_t limit, std::string& bytes) {
  using enum arrow::Compression::type;
  constexpr std::array kTypes{GZIP, BZ2, ZSTD, LZ4, SNAPPY};
  const auto library = checked<RunError>(arrow::util::Codec::Create(kTypes.at(static_cast<size_t>(codec))));
  if (codec != Codec::lz4 && codec != Codec::snappy) {
    return decompress_streams(*checked<RunError>(library->MakeDecompressor()), packed, limit, bytes);
  }
  const int64_t size =
      checked(library->Decompress(std::ssize(packed), unsigned_bytes(packed), limit, extend(bytes, limit)));
  bytes.resize(bytes.size() - limit + size);
}

}  // namespace convoy
