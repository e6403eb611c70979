#include "als/ratings/files.h"

#include "core/words.h"
#include "data/shares.h"
#include "data/sources/folder_walk.h"
#include "data/sources/shards.h"
#include "storage/files.h"
#include "storage/uri.h"

namespace convoy::als {
namespace {

namespace fs = std::filesystem;

/// Any other file counts as a part, so that a damaged one is refused rather than left out.
bool is_documentation(const fs::path& file) {
  const std::string name = lower_case(file.filename().native());
  return name.starts_with("readme") || name.starts_with("licen") || name.ends_with(".md");
}

Paths parts_in(const fs::path& folder, const Notify& notify) {
  Paths parts;
  PassedOver others;
  walk_partitions(folder, [&](const fs::path& path, bool is_subfolder) {
    is_subfolder || is_documentation(path) ? others.add(path.filename().native()) : parts.push_back(path);
  });
  expect_one_split(parts, folder);
  others.tell({.uri = folder, .notify = notify}, "file(s) or folder(s) that are not parts of the table");
  return parts;
}

}  // namespace

RatingFiles::RatingFiles(std::string uri, const Notify& notify) {
  is_own = uri.starts_with(kShareScheme);
  if (is_own) uri.erase(0, kShareScheme.size());
  if (const size_t mark = uri.rfind('#'); mark != std::string::npos && mark > 0) {
    const std::vector<std::string> named = split_uris(uri);
    if (!is_there(path_of(named.back())) && uri.find('/', mark) == std::string::npos) {
      const std::vector<std::string_view> words = words_of(std::string_view(uri).substr(mark + 1), "+");
      picks.assign(words.begin(), words.end());
      uri.resize(mark);
    }
  }
  for (const std::string& one : split_uris(uri)) {
    const fs::path given = path_of(one);
    for (const fs::path& match : is_pattern(given) && !is_there(given) ? expand_pattern(given) : Paths{given}) {
      for (fs::path& path : is_folder(match, Use::data) ? parts_in(match, notify) : Paths{match}) {
        const int64_t size = InputFile(path, Use::data).size();  // A remote folder's listing has told it.
        if (size > 0) files.push_back({std::move(path), {bytes(), bytes() + size}});
      }
    }
  }
}

}  // namespace convoy::als
