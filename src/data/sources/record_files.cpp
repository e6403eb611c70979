#include "data/sources/record_files.h"

#include <algorithm>
#include <cstring>

#include "data/sources/scratch.h"

namespace convoy {
namespace {

constexpr size_t kMaxOpenFiles = 64;
/// Once so much has been unpacked to count records, a shard that looks like one record is taken for one.
constexpr int64_t kMaxCountedBytes = 64 << 20;

/// A plain shard may start as gzip does by chance, so it has the first say.
bool is_gzipped(const InputFile& file, bool (*recognizes_head)(std::string_view)) {
  return is_gzip(file) && !recognizes_head(file.head(RecordFiles::kHeadBytes));
}

/// What the end of a gzip file says of its content: only of its last member, and modulo 2³².
int64_t size_in_trailer(const InputFile& file) {
  uint32_t size = 0;
  file.read(file.size() - 4, {reinterpret_cast<char*>(&size), sizeof size});
  return size;
}

}  // namespace

bool RecordFiles::recognizes(const InputFile& file, bool (*recognizes_head)(std::string_view)) {
  return recognizes_head(ByteStream(file, is_gzipped(file, recognizes_head)).read(kHeadBytes));
}

RecordFiles::RecordFiles(const Paths& paths, const Framing& framing, const Notify& notify) {
  shards_.reserve(paths.size());  // Blocks refer to them.
  int64_t bytes = 0;
  for (const std::filesystem::path& path : paths) {
    Shard& shard = shards_.emplace_back(open(path, framing, bytes > kMaxCountedBytes));
    shard.first_row = std::exchange(rows_, rows_ + shard.rows());
    bytes += shard.bounds.back();
    if (shard.gzipped || shards_.size() > kMaxOpenFiles) shard.file.reset();
    if (!shard.is_staged()) continue;
    staged_.add({shard.first_row, shard.first_row + shard.records()},
                [&shard](const StagedRecords::Take& take) { shard.unpack(take); });
    staged_bytes_ += shard.bounds.back();
  }
  if (rows_ == 0) throw InputError("{}: has no samples", paths.front().string());

  const auto is_damaged = [](const Shard& shard) { return !shard.damage.empty(); };
  const int64_t damaged = std::ranges::count_if(shards_, is_damaged);
  if (damaged == 0) return;
  const Shard& first = *std::ranges::find_if(shards_, is_damaged);
  if (damaged == rows_) throw InputError("{}: {}", first.path, first.damage);
  notify(fmt::format("{}: {}; in {} such shard(s), all that follows the last whole record counts as one damaged sample",
                     first.path, first.damage, damaged));
}

RecordFiles::Shard RecordFiles::open(const std::filesystem::path& path, const Framing& framing, bool trusts_trailer) {
  Shard shard{.path = path, .file = std::make_unique<InputFile>(path, Use::data)};
  shard.gzipped = is_gzipped(*shard.file, framing.recognizes);
  const std::string head = ByteStream(*shard.file, shard.gzipped).read(kHeadBytes);
  if (!head.empty() && !framing.recognizes(head)) {
    throw InputError("{}: is not a {} file as the other shards are, or its start is damaged", shard.path, framing.name);
  }
  if (shard.gzipped && trusts_trailer && !head.empty() && framing.record_bytes != nullptr &&
      framing.record_bytes(head) == size_in_trailer(*shard.file)) {
    shard.bounds = {0, framing.record_bytes(head)};
  } else {
    shard.index(framing);
  }
  for (int64_t i = 0; i < shard.records(); ++i) {
    if (const int64_t size = shard.bounds[i + 1] - shard.bounds[i]; size > kMaxRecordBytes) {
      throw InputError("{}: record {} has {} bytes; the limit is {}", shard.path, i, size, kMaxRecordBytes);
    }
  }
  return shard;
}

void RecordFiles::Shard::index(const Framing& framing) {
  ByteStream stream(*file, gzipped);
  try {
    framing.index(stream, bounds);
    bounds.push_back(stream.offset());
  } catch (const Mismatch& error) {
    throw InputError("{}: {}", path, error.what());
  } catch (const InputError& error) {
    damage = error.what();
    if (damage.starts_with(path + ": ")) damage.erase(0, path.size() + 2);  // As gzip's errors do.
    if (bounds.empty() || (gzipped && !framing.has_checksums)) bounds = {0};
  }
  bounds.shrink_to_fit();
}

void RecordFiles::Shard::unpack(const StagedRecords::Take& take) const {
  const InputFile packed(path, Use::data);
  ByteStream stream(packed, true);
  stream.skip(bounds.front());
  for (int64_t i = 0; i < records(); ++i) {
    const std::string record = stream.read(bounds[i + 1] - bounds[i]);
    if (stream.offset() != bounds[i + 1] || (i + 1 == rows() && stream.skip(1))) {
      throw InputError("its file has changed, or joins several gzip streams of one record each; pack it anew");
    }
    take(record);
  }
}

const RecordFiles::Shard& RecordFiles::shard_of(int64_t row) const {
  return *std::prev(std::ranges::upper_bound(shards_, row, {}, &Shard::first_row));
}

std::string_view RecordFiles::read(int64_t row, std::string& scratch) const {
  const Shard& shard = shard_of(row);
  if (row - shard.first_row == shard.records()) throw InputError("from here on, the file is lost: {}", shard.damage);
  if (shard.is_staged()) return staged_.read(row, scratch);
  const int64_t start = shard.bounds[row - shard.first_row];
  const std::span<char> bytes = room_in(scratch, shard.bounds[row - shard.first_row + 1] - start);
  if (shard.gzipped) {
    shard.unpack([&](std::string_view record) { std::ranges::copy(record, bytes.begin()); });
  } else if (shard.file) {
    shard.file->read(start, bytes);
  } else {
    InputFile(shard.path, Use::data).read(start, bytes);
  }
  return {bytes.data(), bytes.size()};
}

std::string RecordFiles::locate(int64_t row) const {
  const Shard& shard = shard_of(row);
  return fmt::format("{}: record {}", shard.path, row - shard.first_row);
}

int64_t RecordFiles::resident_bytes() const {
  int64_t bytes = 0;
  for (const Shard& shard : shards_) {
    const int64_t row_bytes = int64_t{sizeof(int64_t)} + (shard.is_staged() ? StagedRecords::kIndexBytesPerRow : 0);
    bytes += int64_t{sizeof shard} + std::ssize(shard.path) + shard.rows() * row_bytes;
  }
  return bytes;
}

}  // namespace convoy
