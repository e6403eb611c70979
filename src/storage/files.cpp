#include "storage/files.h"

#include <fnmatch.h>
#include <glob.h>

#include <exception>
#include <memory>
#include <ranges>
#include <utility>

#include "core/error.h"
#include "storage/atomic_file.h"
#include "storage/input_file.h"
#include "storage/remote/store.h"
#include "storage/staging/known_files.h"
#include "storage/uri.h"

namespace convoy {
namespace {

namespace fs = std::filesystem;

using remote::Object;
using remote::Status;

fs::file_status status_of(const fs::path& path, Use use) {
  std::error_code ignored;
  if (!is_remote(path)) return fs::status(path, ignored);
  const Status::Kind kind = staging::remote_status(path, use).kind;
  if (kind == Status::Kind::absent) return fs::file_status(fs::file_type::not_found);
  return fs::file_status(kind == Status::Kind::file ? fs::file_type::regular : fs::file_type::directory);
}

bool has_wildcards(std::string_view text) { return text.find_first_of("*?[") != std::string_view::npos; }

/// Lists only the folders in which a name has wildcards.
std::vector<fs::path> match_remote(const std::string& pattern) {
  const size_t fixed = pattern.rfind('/', pattern.find_first_of("*?["));
  std::vector<fs::path> matches{pattern.substr(0, fixed + 1)};
  for (const auto part : std::views::split(std::string_view(pattern).substr(fixed + 1), '/')) {
    const std::string name(part.begin(), part.end());
    if (name.empty()) continue;
    for (const fs::path& folder : std::exchange(matches, {})) {
      if (!is_folder(folder, Use::data)) continue;
      if (!has_wildcards(name)) {
        if (is_there(folder / name, Use::data)) matches.push_back(folder / name);
        continue;
      }
      for_each_entry(folder, Use::data, [&](const FolderEntry& entry) {
        if (::fnmatch(name.c_str(), entry.name.c_str(), FNM_PERIOD) == 0) matches.push_back(folder / entry.name);
      });
    }
  }
  return matches;
}

}  // namespace

bool is_there(const fs::path& path, Use use) { return fs::exists(status_of(path, use)); }
bool is_file(const fs::path& path, Use use) { return fs::is_regular_file(status_of(path, use)); }
bool is_folder(const fs::path& path, Use use) { return fs::is_directory(status_of(path, use)); }

bool is_visible(const fs::path& path, Use use) {
  try {
    return is_there(path, use);
  } catch (const InputError&) {
    return false;
  }
}

bool same_file(const fs::path& a, const fs::path& b) {
  if (is_remote(a) && is_remote(b)) {
    // One cluster has several names, so the same version under the same key is taken for the same file.
    if (Object::at(a).key != Object::at(b).key) return false;
    const Status status = Object::at(a).status();
    return status.kind != Status::Kind::absent && status == Object::at(b).status();
  }
  std::error_code absent;
  return fs::equivalent(a, b, absent);
}

void for_each_entry(const fs::path& folder, Use use, const std::function<void(FolderEntry)>& visit) {
  if (is_remote(folder)) {
    const Object place = Object::at(folder);
    return place.store->list(place, [&](std::string name, const Status& status) {
      if (use == Use::data) staging::remember(folder / name, status);
      visit({std::move(name), status.kind == Status::Kind::folder});
    });
  }
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    std::error_code ignored;
    visit({entry->path().filename(), entry->is_directory(ignored)});
  }
  if (error && error != std::errc::no_such_file_or_directory) {
    throw InputError("{}: cannot be listed: {}", folder.string(), error.message());
  }
}

std::vector<FolderEntry> list_folder(const fs::path& folder) {
  std::vector<FolderEntry> entries;
  for_each_entry(folder, Use::once, [&](FolderEntry entry) { entries.push_back(std::move(entry)); });
  return entries;
}

std::vector<fs::path> match_pattern(const std::string& pattern) {
  if (is_remote(pattern)) return match_remote(pattern);
  glob_t matches{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> release(&matches, globfree);
  if (::glob(pattern.c_str(), GLOB_NOSORT, nullptr, &matches) != 0) return {};
  return {matches.gl_pathv, matches.gl_pathv + matches.gl_pathc};
}

void discard_file(const fs::path& path) noexcept {
  try {
    if (is_remote(path)) {
      Object::at(path).remove();
    } else {
      fs::remove(path);
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
  }
}

void move_file(const fs::path& from, const fs::path& to) {
  if (is_remote(from) || is_remote(to)) {
    copy_atomically(from, to);
    return discard_file(from);
  }
  std::error_code error;
  fs::rename(from, to, error);
  if (error) throw RunError("{}: cannot be moved to {}: {}", from.string(), to.string(), error.message());
}

void copy_atomically(const fs::path& from, const fs::path& to) {
  const InputFile source(from);
  AtomicFile copy(to);
  source.for_each_piece([&](int64_t /*offset*/, std::string_view bytes) { copy.append(bytes); });
  copy.commit();
}

}  // namespace convoy
