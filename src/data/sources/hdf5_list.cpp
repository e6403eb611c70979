// The source of Caffe's HDF5Data layer: a text file that names one HDF5 file a line.

#include <algorithm>
#include <optional>
#include <ranges>

#include "core/error.h"
#include "data/sources/hdf5.h"
#include "data/sources/hdf5_file.h"
#include "storage/uri.h"

namespace convoy {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kMaxListBytes = 64 << 20;
constexpr std::string_view kBlank = " \t\r\n";

bool is_text(std::string_view bytes) {
  return std::ranges::all_of(
      bytes, [](char c) { return static_cast<uint8_t>(c) >= ' ' || kBlank.find(c) != std::string_view::npos; });
}

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kBlank), text.size()));
  return text.substr(0, text.find_last_not_of(kBlank) + 1);
}

/// Caffe takes a relative path from the working directory, and people often mean it from the list's folder.
std::optional<fs::path> find_file(std::string_view entry, const fs::path& list) {
  const fs::path path = local_path(entry);
  for (const fs::path& candidate : {path, list.parent_path() / path}) {
    std::error_code ignored;
    if (fs::exists(candidate, ignored)) return candidate;
  }
  return std::nullopt;
}

void add_file(std::string_view entry, const fs::path& list, std::vector<fs::path>& paths) {
  const std::optional<fs::path> path = find_file(entry, list);
  if (!path) {
    throw InputError(
        "there is no file {:?}, in the working directory or beside the list; a text file is read as a list of HDF5 "
        "files",
        entry.substr(0, 200));
  }
  if (!Hdf5File::recognizes(InputFile(*path))) throw InputError("{} is not an HDF5 file", path->string());
  paths.push_back(*path);
}

/// Caffe also splits a line at blanks, so that is tried where the whole line names no file.
void add_line(std::string_view line, const fs::path& list, std::vector<fs::path>& paths) {
  const auto first_word = [&] { return line.substr(0, line.find_first_of(kBlank)); };
  while (!find_file(line, list) && find_file(first_word(), list)) {
    add_file(first_word(), list, paths);
    line = trimmed(line.substr(first_word().size()));
  }
  add_file(line, list, paths);
}

}  // namespace

std::unique_ptr<Source> open_hdf5_list(const InputFile& file, InputNames inputs) {
  const std::string name = file.path();
  const std::string head = file.head(1024);
  if (head.starts_with("\xff\xfe") || head.starts_with("\xfe\xff"))
    throw InputError("{}: is UTF-16 text; save it as UTF-8", name);
  if (!is_text(head) || file.size() > kMaxListBytes) return nullptr;

  std::string text = file.read(0, file.size());
  if (constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf"; text.starts_with(kByteOrderMark))
    text.erase(0, kByteOrderMark.size());
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');  // As classic Mac OS ends lines.
  std::vector<fs::path> paths;
  int64_t number = 0;
  for (const auto piece : std::views::split(text, '\n')) {
    ++number;
    const std::string_view line = trimmed({piece.begin(), piece.end()});
    if (line.empty() || line.starts_with('#')) continue;
    in_context(fmt::format("{}:{}", name, number), [&] { add_line(line, file.path(), paths); });
  }
  if (paths.empty()) throw InputError("{}: lists no HDF5 files", name);
  return open_hdf5_files(paths, inputs);
}

}  // namespace convoy
