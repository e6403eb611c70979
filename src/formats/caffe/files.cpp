#include "formats/caffe/files.h"

#include <cerrno>
#include <system_error>

#include "core/error.h"

namespace convoy::caffe {

namespace fs = std::filesystem;

std::ifstream open_file(const fs::path& file) {
  std::error_code ignored;
  const fs::file_status status = fs::status(file, ignored);
  if (fs::is_directory(status)) throw InputError("{}: it is a folder, not a file", file.string());
  // Every rank reads the file, and more than once, which a pipe does not allow.
  if (fs::is_other(status)) throw InputError("{}: it is a pipe or a device, not a file", file.string());
  std::ifstream stream(file, std::ios::binary);
  if (!stream) throw InputError("{}: cannot open it: {}", file.string(), std::generic_category().message(errno));
  return stream;
}

std::optional<fs::path> locate(const std::string& path, const fs::path& referrer) {
  std::error_code ignored;
  if (path.empty()) return std::nullopt;
  if (fs::exists(path, ignored)) return path;
  if (referrer.empty()) return std::nullopt;
  fs::path folder = fs::weakly_canonical(fs::absolute(referrer, ignored).parent_path(), ignored);
  while (!fs::exists(folder / path, ignored)) {
    if (!folder.has_relative_path()) return std::nullopt;
    folder = folder.parent_path();
  }
  return folder / path;
}

}  // namespace convoy::caffe
