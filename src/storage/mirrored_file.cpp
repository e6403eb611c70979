#include "storage/mirrored_file.h"

#include <algorithm>

#include "core/error.h"
#include "storage/atomic_file.h"
#include "storage/files.h"
#include "storage/input_file.h"
#include "storage/scratch_file.h"
#include "storage/uri.h"

namespace convoy {

MirroredFile::MirroredFile(std::filesystem::path path) : path_(std::move(path)) {
  if (!is_remote(path_)) return;
  copy_ = create_nameless_file();
  if (!is_there(path_)) return;
  constexpr int64_t kPieceBytes = 4 << 20;
  const InputFile file(path_);
  for (int64_t offset = 0; offset < file.size(); offset += kPieceBytes) {
    if (const auto error = copy_.write(offset, file.read(offset, std::min(kPieceBytes, file.size() - offset)))) {
      throw RunError("{}: cannot be copied to {}: {}", path_.string(), scratch_folder().string(), error.message());
    }
  }
}

std::filesystem::path MirroredFile::local() const {
  return copy_ ? std::filesystem::path(fmt::format("/proc/self/fd/{}", copy_.number())) : path_;
}

void MirroredFile::sync() const { copy_ ? copy_atomically(local(), path_) : sync_file(path_); }

}  // namespace convoy
