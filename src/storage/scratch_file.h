#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string_view>

#include "storage/descriptor.h"

namespace convoy {

/// $TMPDIR, or else /tmp.
std::filesystem::path scratch_folder();

/// A file there that has no name. Throws a RunError on failure.
Descriptor create_nameless_file();

/// Room on the local disk, in $TMPDIR, for any thread. The file has no name, so it goes when the process does, however
/// that ends. Failures are RunErrors.
class ScratchFile {
 public:
  ScratchFile();

  void write(int64_t offset, std::string_view bytes);
  /// Only of what was written.
  void read(int64_t offset, std::span<char> bytes) const;

 private:
  Descriptor descriptor_;
};

}  // namespace convoy
