#include "storage/atomic_folder.h"

#include <unistd.h>

#include <exception>

#include "core/error.h"
#include "storage/atomic_file.h"
#include "storage/files.h"
#include "storage/remote/store.h"
#include "storage/uri.h"

namespace convoy {

namespace fs = std::filesystem;
using remote::Object;

AtomicFolder::AtomicFolder(fs::path path) : path_(std::move(path)), temporary_(path_) {
  if (is_remote(path_)) {
    write_file(path_ / kMarker, "");
  } else {
    create_folder(temporary_.replace_filename(fmt::format(".{}.{}.tmp", path_.filename().string(), ::getpid())));
  }
}

AtomicFolder::~AtomicFolder() {
  if (temporary_.empty()) return;
  try {
    if (is_remote(temporary_)) {
      for (const FolderEntry& entry : list_folder(path_)) {
        if (entry.name != kMarker) Object::at(path_ / entry.name).remove();
      }
      Object::at(path_ / kMarker).remove();
      Object::at(path_).remove();
    } else {
      fs::remove_all(temporary_);
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): what is left stays hidden or marked.
  }
}

void AtomicFolder::commit() {
  is_remote(path_) ? Object::at(path_ / kMarker).remove() : move_file(temporary_, path_);
  temporary_.clear();
}

void expect_finished(const fs::path& folder, std::string_view name) {
  if (name != AtomicFolder::kMarker && !name.ends_with("._COPYING_")) return;
  throw InputError("{}: is still being written, or its writer failed: it holds {:?}", folder.string(), name);
}

}  // namespace convoy
