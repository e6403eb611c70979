#include "data/sources/folder_walk.h"

#include <algorithm>

#include "data/images/image.h"
#include "data/sources/words.h"

namespace convoy {

namespace fs = std::filesystem;

bool is_hidden(std::string_view name) {
  return name.starts_with('.') || name == "__MACOSX" || name == "Thumbs.db" || name == "desktop.ini";
}

Listing::Listing(const fs::path& folder, int depth) {
  if (depth > kMaxDepth) {
    throw InputError("{}: folders nest more than {} deep; is there a loop of links?", folder.string(), kMaxDepth);
  }
  std::error_code error;
  int64_t bytes = 0;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    std::string name = entry->path().filename();
    if (is_hidden(name)) continue;
    bytes += std::ssize(name) + int64_t{sizeof(std::string)};
    if (bytes > StringTable::kMaxBytes) throw InputError("{}: has too many files to list in 1 GiB", folder.string());
    std::error_code ignored;
    (entry->is_directory(ignored) ? folders : files).push_back(std::move(name));
  }
  if (error) throw InputError("{}: cannot be listed: {}", folder.string(), error.message());
  std::ranges::sort(folders);
  std::ranges::sort(files);
}

void PassedOver::add(std::string_view name) {
  if (count++ == 0) first = name;
}

void PassedOver::tell(const Opening& opening, std::string_view what) const {
  if (count > 0) opening.notify(fmt::format("{}: passed over {} {}, such as {:?}", opening.uri, count, what, first));
}

bool is_sample_file(const fs::path& file, SampleKind kind) {
  const std::string ending = lower_case(file.extension().native());
  if (ending == ".npy" || kind == SampleKind::array) return ending == ".npy" && kind == SampleKind::array;
  if (ending == ".jpg" || ending == ".jpeg" || ending == ".png") return true;
  std::error_code ignored;
  return fs::is_regular_file(file, ignored) && is_image(InputFile(file).head(8));
}

SampleTree::SampleTree(const fs::path& root) {
  walk(root, "", 0);
  // A picture or two beside folders of arrays is no reason to pass over the arrays.
  if (const int64_t loose = starts.front(); paths.size() > loose || loose >= others.count) return;
  SampleTree images = std::move(*this);
  kind = SampleKind::array;
  paths = {};
  starts = {};
  others = {};
  walk(root, "", 0);
  if (paths.size() <= images.paths.size()) *this = std::move(images);
}

void SampleTree::walk(const fs::path& root, const std::string& prefix, int depth) {  // NOLINT(misc-no-recursion)
  const Listing listing(root / prefix, depth);
  for (const std::string& name : listing.files) {
    const std::string path = prefix + name;
    if (is_sample_file(root / path, kind)) {
      in_context(root.native(), [&] { paths.add(path); });
    } else {
      others.add(path);
    }
  }
  for (const std::string& name : listing.folders) {
    if (depth == 0) starts.push_back(paths.size());
    walk(root, prefix + name + '/', depth + 1);
  }
  if (depth > 0) return;
  starts.push_back(paths.size());
  folders = listing.folders;
}

}  // namespace convoy
