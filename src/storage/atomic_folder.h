#pragma once

#include <filesystem>
#include <string_view>

namespace convoy {

/// Writes a new folder of files so that it is never taken for whole before it is. A local one is hidden until then.
/// Object stores cannot rename, so a remote one holds a marker until then. Unless it is committed, it is removed.
class AtomicFolder {
 public:
  static constexpr std::string_view kMarker = "_CONVOY_UNFINISHED";

  explicit AtomicFolder(std::filesystem::path path);
  AtomicFolder(const AtomicFolder&) = delete;
  AtomicFolder& operator=(const AtomicFolder&) = delete;
  ~AtomicFolder();

  /// Where to write the files.
  const std::filesystem::path& temporary() const { return temporary_; }
  void commit();

 private:
  std::filesystem::path path_;
  std::filesystem::path temporary_;  ///< Empty once committed.
};

/// Throws an InputError if this file shows that its folder is still being written, by an AtomicFolder or by `hadoop fs
/// -put`.
void expect_finished(const std::filesystem::path& folder, std::string_view name);

}  // namespace convoy
