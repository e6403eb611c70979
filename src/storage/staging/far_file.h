#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>

#include "storage/files.h"

namespace convoy {

/// What an InputFile reads through if its file is remote, or is data on a network mount. It is an interface so that a
/// module, which has its own copy of storage/, uses the program's connections and threads.
class FarFile {
 public:
  /// Null for a file that is read directly. Data are staged on the local disk block by block, as they are needed; and
  /// after the first such block, the file's others in the background.
  static std::shared_ptr<const FarFile> open(const std::filesystem::path& path, Use use);

  virtual ~FarFile() = default;

  virtual int64_t size() const = 0;
  virtual void read(int64_t offset, std::span<char> bytes) const = 0;
};

/// Whether data at this path or in this folder are far files.
bool is_far(const std::filesystem::path& path);

/// Stages the far files numbered 0 to `count` − 1 in the background, while there is room. `path_at` gives an empty path
/// to pass one over. It may be called until the process exits.
void stage_ahead(int64_t count, std::function<std::filesystem::path(int64_t)> path_at);

}  // namespace convoy
