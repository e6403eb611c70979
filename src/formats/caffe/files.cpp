#include "formats/caffe/files.h"

#include "storage/files.h"
#include "storage/uri.h"

namespace convoy::caffe {

namespace fs = std::filesystem;

std::optional<fs::path> locate(const std::string& path, const fs::path& referrer) {
  if (path.empty()) return std::nullopt;
  fs::path named = path_from({}, path);
  if (is_there(named)) return named;
  if (referrer.empty() || is_remote(named)) return std::nullopt;
  std::error_code ignored;
  const auto real = [&] { return fs::weakly_canonical(fs::absolute(referrer, ignored).parent_path(), ignored); };
  for (const fs::path& folder : folders_above(is_remote(referrer) ? referrer : real() / referrer.filename())) {
    if (is_visible(folder / named)) return folder / named;
  }
  return std::nullopt;
}

}  // namespace convoy::caffe
