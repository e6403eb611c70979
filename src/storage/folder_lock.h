#pragma once

#include <filesystem>

#include "storage/descriptor.h"

namespace convoy {

/// Keeps a second job out of a folder, by an advisory lock on an empty file in it. The lock ends with the process,
/// however that ends, and the file stays. On a file system without locks, a job that is running goes unnoticed.
class FolderLock {
 public:
  /// For before the folder is read. Creates nothing. Throws an InputError if another job has the folder.
  explicit FolderLock(std::filesystem::path folder);

  /// For before the folder, which must exist by now, is written. Throws an InputError if another job has come since.
  void claim();

 private:
  void lock() const;
  [[noreturn]] void refuse() const;

  std::filesystem::path folder_;
  Descriptor file_;
};

}  // namespace convoy
