#include "storage/folder_lock.h"

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>

#include "core/error.h"

namespace convoy {
namespace {

constexpr const char* kFileName = ".convoy-lock";
constexpr int kFlags = O_RDWR | O_CLOEXEC;  // NFS locks only a file that is open for writing.

}  // namespace

FolderLock::FolderLock(std::filesystem::path folder) : folder_(std::move(folder)) {
  const std::filesystem::path path = folder_ / kFileName;
  file_ = Descriptor(::open(path.c_str(), kFlags));
  if (file_) {
    lock();
  } else if (const std::error_code error = last_error(); error != std::errc::no_such_file_or_directory) {
    throw InputError("{}: cannot be opened: {}", path.string(), error.message());
  }
}

void FolderLock::claim() {
  if (file_) return;
  const std::filesystem::path path = folder_ / kFileName;
  file_ = Descriptor(::open(path.c_str(), kFlags | O_CREAT | O_EXCL, 0666));
  if (!file_) {
    const std::error_code error = last_error();
    if (error == std::errc::file_exists) refuse();
    throw RunError("{}: cannot be created: {}", path.string(), error.message());
  }
  lock();
}

void FolderLock::lock() const {
  if (::flock(file_.number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) refuse();
}

void FolderLock::refuse() const {
  throw InputError("another job is using {}; wait for it to end, or choose another --out", folder_.string());
}

}  // namespace convoy
