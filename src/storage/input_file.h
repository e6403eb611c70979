#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "storage/descriptor.h"
#include "storage/files.h"

namespace convoy {

class FarFile;

/// A regular file, local or remote, open for reading at any offset from any thread. It takes no lock and maps nothing,
/// so a file that shrinks gives an error rather than a signal, and what was read does not count as resident memory.
class InputFile {
 public:
  /// Throws an InputError that names the file if it is missing, unreadable, a folder or a pipe.
  explicit InputFile(std::filesystem::path path, Use use = Use::once);

  const std::filesystem::path& path() const { return path_; }
  /// As it was when the file was opened.
  int64_t size() const { return size_; }
  /// Whether a library that opens the path itself would read the same bytes in the same way.
  bool is_direct() const { return !far_; }

  /// Fills `bytes`. Throws an InputError if the file ends first, and a RunError if the device fails.
  void read(int64_t offset, std::span<char> bytes) const;
  std::string read(int64_t offset, int64_t count) const;
  /// The first `count` bytes, or the whole file if it is shorter.
  std::string head(int64_t count) const;
  /// The whole file in order, a few MiB at a time.
  void for_each_piece(const std::function<void(int64_t offset, std::string_view bytes)>& visit) const;

 private:
  void expect_within(int64_t offset, int64_t count) const;

  std::filesystem::path path_;
  Descriptor descriptor_;               ///< If it is direct.
  std::shared_ptr<const FarFile> far_;  ///< If not.
  int64_t size_ = 0;
};

/// The whole file. Throws an InputError, without reading it, if it has more than `max_bytes`.
std::string read_file(const std::filesystem::path& path, int64_t max_bytes);

}  // namespace convoy
