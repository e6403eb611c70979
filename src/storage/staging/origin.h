#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "storage/files.h"
#include "storage/remote/store.h"

namespace convoy::staging {

/// One version of a file in a store or on a network mount.
struct Origin {
  /// Nothing for what is better read directly, or is no regular file on a mount. Throws an InputError if a remote file
  /// is missing or a folder.
  static std::optional<Origin> of(const std::filesystem::path& path, Use use);

  int64_t size = 0;
  std::string key;       ///< Hexadecimal digits, which differ for any other file or version.
  remote::Reader fetch;  ///< For any thread. Throws a RunError if the file has changed.
};

}  // namespace convoy::staging
