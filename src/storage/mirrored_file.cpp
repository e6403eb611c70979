#include "storage/mirrored_file.h"

#include <utility>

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
  InputFile(path_).for_each_piece([&](int64_t offset, std::string_view bytes) {
    if (const std::error_code error = copy_.write(offset, bytes)) {
      throw RunError("{}: cannot be copied to {}: {}", path_.string(), scratch_folder().string(), error.message());
    }
  });
}

std::filesystem::path MirroredFile::local() const {
  return copy_ ? std::filesystem::path(fmt::format("/proc/self/fd/{}", copy_.number())) : path_;
}

void MirroredFile::sync() const { copy_ ? copy_atomically(local(), path_) : sync_file(path_); }

}  // namespace convoy
