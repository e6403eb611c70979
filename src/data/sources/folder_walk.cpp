#include "data/sources/folder_walk.h"

#include <algorithm>

#include "data/images/image.h"
#include "storage/atomic_file.h"
#include "storage/atomic_folder.h"
#include "storage/files.h"
#include "storage/uri.h"

namespace convoy {

namespace fs = std::filesystem;

bool is_hidden(std::string_view name) {
  return name.starts_with('.') || name == "__MACOSX" || name == "Thumbs.db" || name == "desktop.ini";
}

Listing::Listing(const fs::path& folder, int depth) {
  if (depth > kMaxDepth) {
    throw InputError("{}: folders nest more than {} deep; is there a loop of links?", folder.string(), kMaxDepth);
  }
  int64_t bytes = 0;
  for_each_entry(folder, Use::data, [&](FolderEntry entry) {
    expect_finished(folder, entry.name);
    if (is_hidden(entry.name) || destination_of_temporary(entry.name)) return;
    bytes += std::ssize(entry.name) + int64_t{sizeof(std::string)};
    if (bytes > StringTable::kMaxBytes) throw InputError("{}: has too many files to list in 1 GiB", folder.string());
    (entry.is_folder ? folders : files).push_back(std::move(entry.name));
  });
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
  const std::string ending = extension_of(file);
  if (ending == ".npy" || kind == SampleKind::array) return ending == ".npy" && kind == SampleKind::array;
  if (ending == ".jpg" || ending == ".jpeg" || ending == ".png") return true;
  return is_file(file, Use::data) && is_image(InputFile(file, Use::data).head(8));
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
