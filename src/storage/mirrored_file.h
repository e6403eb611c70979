#pragma once

#include <filesystem>

#include "storage/descriptor.h"

namespace convoy {

/// A log, which is appended to by means that know only local files. If it is remote, it grows in a nameless local copy.
class MirroredFile {
 public:
  /// The copy starts with what is there.
  explicit MirroredFile(std::filesystem::path path);

  /// To open in place of the path, for as long as this object lasts.
  std::filesystem::path local() const;
  /// Makes durable what has been written so far. Another thread may go on appending.
  void sync() const;

 private:
  std::filesystem::path path_;
  Descriptor copy_;
};

}  // namespace convoy
