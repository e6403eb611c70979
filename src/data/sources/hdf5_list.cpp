// The source of Caffe's HDF5Data layer: a text file that names one HDF5 file a line.

#include <algorithm>
#include <optional>
#include <ranges>

#include "core/error.h"
#include "core/words.h"
#include "data/sources/formats.h"
#include "storage/files.h"
#include "storage/uri.h"

namespace convoy {
namespace {

namespace fs = std::filesystem;

/// Caffe takes a relative path from the working directory, and people often mean it from the list's folder.
std::optional<fs::path> find_file(std::string_view entry, const fs::path& list) {
  const fs::path path = path_of(entry);
  for (const fs::path& candidate : {path, path_from(list.parent_path(), entry)}) {
    if (is_there(candidate, Use::data)) return candidate;
  }
  return std::nullopt;
}

void add_file(std::string_view entry, const fs::path& list, std::vector<fs::path>& paths) {
  const std::optional<fs::path> path = find_file(entry, list);
  if (!path) {
    throw InputError(
        "there is no file {:?}, in the working directory or beside the list; a text file is read as a list of images "
        "or of HDF5 files",
        entry.substr(0, 200));
  }
  if (!is_hdf5(InputFile(*path, Use::data))) throw InputError("{} is not an HDF5 file", path->string());
  paths.push_back(*path);
}

/// Caffe also splits a line at blanks, so that is tried where the whole line names no file.
void add_line(std::string_view line, const fs::path& list, std::vector<fs::path>& paths) {
  const auto first_word = [&] { return line.substr(0, line.find_first_of(kBlanks)); };
  while (!find_file(line, list) && find_file(first_word(), list)) {
    add_file(first_word(), list, paths);
    line = trimmed(line.substr(first_word().size()));
  }
  add_file(line, list, paths);
}

}  // namespace

std::unique_ptr<Source> open_hdf5_list(const fs::path& list, std::string_view text, const Opening& opening) {
  const std::string name = list;
  std::vector<fs::path> paths;
  int64_t number = 0;
  for (const auto piece : std::views::split(text, '\n')) {
    ++number;
    const std::string_view line = trimmed({piece.begin(), piece.end()});
    if (line.empty() || line.starts_with('#')) continue;
    in_context(fmt::format("{}:{}", name, number), [&] { add_line(line, list, paths); });
  }
  if (paths.empty()) throw InputError("{}: lists no HDF5 files or images", name);
  return open_hdf5(paths, opening);
}

}  // namespace convoy
