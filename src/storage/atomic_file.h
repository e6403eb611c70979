#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string_view>

#include "storage/descriptor.h"

namespace convoy {

/// Writes a file so that, whenever the process or the host dies, its path holds either the old content or all of the
/// new. Bytes stream to a temporary file beside it, which is removed unless commit() succeeds. Those of a remote file
/// wait on the local disk, and commit() sends them. Failures, a full disk among them, are RunErrors.
class AtomicFile {
 public:
  /// The folder must exist.
  explicit AtomicFile(std::filesystem::path path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  /// Not buffered: pass large pieces.
  void append(std::string_view bytes);
  /// Replaces bytes that were appended before.
  void overwrite(int64_t offset, std::string_view bytes);
  /// Makes the content durable, then puts it in place.
  void commit();

 private:
  void expect_success(std::error_code error) const;

  std::filesystem::path path_;
  std::filesystem::path temporary_;  ///< Empty once committed, and for a remote file.
  Descriptor descriptor_;
  int64_t size_ = 0;
};

/// Writes a whole file through an AtomicFile.
void write_file(const std::filesystem::path& path, std::string_view bytes);

/// Makes durable what was written to a file in place, if it is still there. Throws a RunError on failure.
void sync_file(const std::filesystem::path& path);

/// A new name beside `path`, for what will become that file.
std::filesystem::path temporary_for(std::filesystem::path path);

/// If `path` is named like an AtomicFile's temporary file, which only a killed writer leaves, the path it was meant
/// for.
std::optional<std::filesystem::path> destination_of_temporary(const std::filesystem::path& path);

/// Throws an InputError unless files can be written in `folder`, or in the nearest folder above it if it does not exist
/// yet. It tries, since permissions tell nothing of quotas and read-only mounts, and leaves nothing behind.
void probe_writable(const std::filesystem::path& folder);

/// Creates a folder and those above it. Throws a RunError on failure.
void create_folder(const std::filesystem::path& folder);

}  // namespace convoy
