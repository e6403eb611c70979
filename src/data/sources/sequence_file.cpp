// A pair is its length and its key's, the key and the value. A block is a sync point, the number of its pairs, and four
// compressed buffers: the keys' lengths, the keys, the values' lengths and the values. A sync point is -1 and the
// file's own random marker, and may also stand between pairs.

#include "data/sources/sequence_file.h"

#include <algorithm>
#include <array>
#include <utility>

#include "data/sources/formats.h"
#include "data/sources/java_input.h"

namespace convoy {
namespace {

constexpr int kVersion = 6;
constexpr int32_t kSyncPoint = -1;
constexpr int64_t kMarkerBytes = 16;
constexpr int64_t kMaxNameBytes = 1 << 10;
constexpr int64_t kMaxMetadata = 1 << 16;
constexpr int64_t kMaxPairsInBlock = 1 << 20;
constexpr std::string_view kBytesWritable = "org.apache.hadoop.io.BytesWritable";

Codec codec_named(std::string_view name) {
  constexpr auto kCodecs = std::to_array<std::pair<std::string_view, Codec>>({{"Default", Codec::deflate},
                                                                              {"Deflate", Codec::deflate},
                                                                              {"Gzip", Codec::deflate},
                                                                              {"BZip2", Codec::bzip2},
                                                                              {"ZStandard", Codec::zstd},
                                                                              {"Lz4", Codec::lz4},
                                                                              {"Snappy", Codec::snappy}});
  for (const auto& [known, codec] : kCodecs) {
    if (name == fmt::format("org.apache.hadoop.io.compress.{}Codec", known)) return codec;
  }
  throw InputError("its codec {:?} is not supported; Hadoop's Default, Gzip, BZip2, ZStandard, Lz4 and Snappy are",
                   name);
}

std::string read_exactly(ByteStream& file, int64_t count) {
  std::string bytes = file.read(count);
  if (std::ssize(bytes) < count) throw InputError("is cut short");
  return bytes;
}

int64_t within(int64_t count, int64_t limit, std::string_view what) {
  if (count < 0 || count > limit) throw InputError("it states {} {}; the limit is {}", count, what, limit);
  return count;
}

int64_t read_count(ByteStream& file, int64_t limit, std::string_view what) {
  std::string bytes = read_exactly(file, 1);
  bytes += read_exactly(file, JavaInput::variable_bytes(static_cast<int8_t>(bytes[0])) - 1);
  return within(JavaInput(bytes).variable_number(), limit, what);
}

std::string read_name(ByteStream& file) {
  return read_exactly(file, read_count(file, kMaxNameBytes, "bytes of a name"));
}

void skip(ByteStream& file, int64_t count) {
  if (!file.skip(count)) throw InputError("is cut short");
}

/// Hadoop frames what LZ4 and Snappy make: the length of some content, then its pieces, each after its packed length.
void decompress(Codec codec, std::string_view packed, std::string& bytes) {
  constexpr int64_t kMaxRatio = 256;  // Of either. A damaged length must not take the memory that it states.
  const auto unpack = arrow_module().decompress;
  if (codec != Codec::lz4 && codec != Codec::snappy) return unpack(codec, packed, kMaxRecordBytes, bytes);
  for (JavaInput input(packed); !input.rest().empty();) {
    const int64_t size = within(input.number<int32_t>(), kMaxRecordBytes - std::ssize(bytes), "unpacked bytes");
    if (size == 0) return;
    for (const int64_t end = std::ssize(bytes) + size; std::ssize(bytes) < end;) {
      const std::string_view piece = input.take(input.number<int32_t>());
      unpack(codec, piece, std::min(end - std::ssize(bytes), kMaxRatio * std::ssize(piece)), bytes);
    }
  }
}

}  // namespace

SequenceFormat SequenceFormat::read_header(ByteStream& file) {
  if (const int version = static_cast<uint8_t>(read_exactly(file, kSignature.size() + 1).back()); version != kVersion) {
    throw InputError("is a SequenceFile of version {}, and only version {} is read", version, kVersion);
  }
  const std::string keys = read_name(file);
  const std::string values = read_name(file);
  if (keys != kBytesWritable || values != kBytesWritable) {
    throw InputError("holds pairs of {:?} and {:?}, but only CaffeOnSpark's pairs of BytesWritable are read", keys,
                     values);
  }
  const std::string flags = read_exactly(file, 2);
  SequenceFormat format{.has_blocks = flags[1] != 0};
  if (flags[0] != 0 || format.has_blocks) format.codec = codec_named(read_name(file));
  const int64_t entries =
      within(JavaInput(read_exactly(file, 4)).number<int32_t>(), kMaxMetadata, "entries of metadata");
  for (int64_t i = 0; i < 2 * entries; ++i) skip(file, read_count(file, kMaxRecordBytes, "bytes of metadata"));
  return format;
}

void SequenceFormat::index(ByteStream& file, const Index& units) const {
  const std::string marker = read_exactly(file, kMarkerBytes);
  for (;;) {
    const int64_t start = file.offset();
    std::string head = file.read(4);
    if (head.empty()) return;
    units.starts.push_back(start);
    if (has_blocks) units.pairs.push_back(1);
    const auto length = JavaInput(head += read_exactly(file, 4 - std::ssize(head))).number<int32_t>();
    if (length == kSyncPoint ? read_exactly(file, kMarkerBytes) != marker : has_blocks) {
      throw InputError("the sync point at byte {} is damaged, so no more records can be found", start);
    }

    if (has_blocks) {
      const int64_t pairs = read_count(file, kMaxPairsInBlock, "records in a block");
      for (int buffer = 0; buffer < 4; ++buffer) skip(file, read_count(file, kMaxRecordBytes, "bytes in a block"));
      units.pairs.back() = pairs;
    } else if (length == kSyncPoint) {
      units.starts.pop_back();
    } else {
      skip(file, 4 + within(length, kMaxRecordBytes, "bytes in a record"));
    }
  }
}

std::string_view SequenceFormat::pair_in(std::string_view unit, std::string& scratch) const {
  JavaInput input(unit);
  const auto length = input.number<int32_t>();
  const auto key_length = input.number<int32_t>();
  const std::string_view stored = input.take(length);
  if (!codec) return stored;
  JavaInput parts(stored);
  std::string pair(parts.take(key_length));
  decompress(*codec, parts.rest(), pair);
  return scratch = pair;
}

void SequenceFormat::unpack_block(std::string_view unit, const std::function<void(std::string_view)>& take) const {
  JavaInput input(unit);
  input.take(sizeof kSyncPoint + kMarkerBytes);
  const int64_t pairs = input.variable_number();
  std::array<std::string, 4> buffers;
  for (std::string& buffer : buffers) decompress(codec.value(), input.take(input.variable_number()), buffer);

  JavaInput key_lengths(buffers[0]);
  JavaInput keys(buffers[1]);
  JavaInput value_lengths(buffers[2]);
  JavaInput values(buffers[3]);
  std::string pair;
  for (int64_t i = 0; i < pairs; ++i) {
    pair = keys.take(key_lengths.variable_number());
    take(pair += values.take(value_lengths.variable_number()));
  }
}

}  // namespace convoy
