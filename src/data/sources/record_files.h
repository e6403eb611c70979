#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "data/sources/byte_stream.h"
#include "data/sources/formats.h"
#include "data/sources/staged_records.h"

namespace convoy {

/// Shards of records that follow each other, each shard plain or gzipped, with an index that finds any record.
class RecordFiles {
 public:
  static constexpr int64_t kHeadBytes = 512;

  struct Framing {
    std::string_view name;
    /// Whether a shard can start with these kHeadBytes.
    bool (*recognizes)(std::string_view head) = nullptr;
    /// Reads a shard to its end, and appends where each record starts. After an InputError, all but the last are whole.
    std::function<void(ByteStream& shard, std::vector<int64_t>& starts)> index;
    /// If given, the size of the record that starts so. Large gzipped shards of one record are then not unpacked to be
    /// counted.
    int64_t (*record_bytes)(std::string_view head) = nullptr;
    /// Without checksums of their own, the records of a damaged gzip stream cannot be trusted.
    bool has_checksums = false;
  };

  /// From `index`, for a shard that is sound but does not belong with the others.
  struct Mismatch : InputError {
    using InputError::InputError;
  };

  static bool recognizes(const InputFile& file, bool (*recognizes_head)(std::string_view));

  /// A damaged shard gives its whole records, and for the rest one row that throws when it is read. Throws an
  /// InputError if a shard is of another format, and if there are no whole records at all.
  RecordFiles(const Paths& paths, const Framing& framing, const Notify& notify);

  int64_t rows() const { return rows_; }
  /// From its start to that of the next. It lies in `scratch`.
  std::string_view read(int64_t row, std::string& scratch) const;
  /// As "train-3.tfrecord: record 7".
  std::string locate(int64_t row) const;

  int64_t resident_bytes() const;
  int64_t staged_bytes() const { return staged_bytes_; }
  void expect(const Source::Access& access) const { staged_.expect(access); }

 private:
  struct Shard {
    std::string path;
    int64_t first_row = 0;
    std::vector<int64_t> bounds;  ///< Where each record starts, and where the last ends.
    std::string damage;           ///< Why no more records were found, if the shard does not end there.
    bool gzipped = false;
    std::unique_ptr<InputFile> file;  ///< The first few stay open.

    int64_t records() const { return std::ssize(bounds) - 1; }
    int64_t rows() const { return records() + (damage.empty() ? 0 : 1); }
    bool is_staged() const { return gzipped && records() > 1; }
    void index(const Framing& framing);
    void unpack(const StagedRecords::Take& take) const;
  };

  static Shard open(const std::filesystem::path& path, const Framing& framing, bool trusts_trailer);
  const Shard& shard_of(int64_t row) const;

  std::vector<Shard> shards_;
  StagedRecords staged_;
  int64_t rows_ = 0;
  int64_t staged_bytes_ = 0;
};

}  // namespace convoy
